//! The MOBA's command, with data files of the user's own. The manual's tutorial runs the rest.

use std::fs;

use crate::process::{Desk, Process, ROOT};

#[test]
fn an_edited_data_file_changes_the_assets_only_by_its_values_and_a_mistake_names_its_line() {
    let desk = Desk::new();
    let hash_with = |edit: &dyn Fn(String) -> String| {
        for name in ["map.toml", "balance.ron", "items.json"] {
            let text = fs::read_to_string(format!("{ROOT}/games/moba/data/{name}")).unwrap();
            fs::write(desk.path(name), edit(text)).unwrap();
        }
        Process::start(desk.command("moba assets").env("MOBA_DATA", ".")).finish()
    };
    let built_in = desk.run("moba assets").text();
    assert_eq!(
        hash_with(&|text| format!("\u{feff}{}", text.replace('\n', " \r\n\r\n"))).text(),
        built_in
    );
    assert_ne!(hash_with(&|text| text.replace("0.75", "0.76")).text(), built_in);
    hash_with(&|text| text.replace("\"speed\": 0.75", "\"sped\": 0.75")).fails(1, "items.json:2:");
}
