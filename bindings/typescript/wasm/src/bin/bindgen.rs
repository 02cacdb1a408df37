//! Writes the JavaScript that loads the module: `bindgen MODULE FOLDER`.

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let argument = |index| std::env::args_os().nth(index).context("usage: bindgen MODULE FOLDER");
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(argument(1)?).out_name("engine").web(true)?.typescript(true);
    bindgen.remove_name_section(true).omit_default_module_path(false).generate(argument(2)?)
}
