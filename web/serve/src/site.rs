//! Building the page's files, and serving them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::body::Bytes;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;
use wasm_bindgen_cli_support::Bindgen;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const TARGET: &str = "wasm32-unknown-unknown";
/// What the page shares with the viewer. The rest is all of `client/page`.
const SHARED: [&str; 2] = ["web/viewer/page/canvas.js", "web/viewer/page/style.css"];

/// Returns the folder, which any web server could serve.
pub(crate) fn build() -> Result<PathBuf> {
    let root = Path::new(ROOT);
    ensure!(
        root.join("web/client").is_dir(),
        "the page is built from its source, which was in {ROOT}"
    );
    let libraries =
        Command::new("rustc").args(["--print", "target-libdir", "--target", TARGET]).output();
    let libraries = String::from_utf8(libraries.context("cannot run rustc")?.stdout)?;
    ensure!(
        Path::new(libraries.trim()).is_dir(),
        "this Rust cannot build for a browser yet; run `rustup target add {TARGET}`"
    );
    let built = Command::new("cargo")
        .current_dir(root)
        .args(["build", "--release", "--package", "framelock-web-client", "--target", TARGET])
        .args(["--target-dir", "target/cross"])
        .status();
    ensure!(built.context("cannot run cargo")?.success(), "the client did not build");

    let site = root.join("target/web");
    let module = root.join(format!("target/cross/{TARGET}/release/framelock_web_client.wasm"));
    Bindgen::new()
        .input_path(module)
        .out_name("engine")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(false)
        .generate(&site)?;
    let own = fs::read_dir(root.join("web/client/page"))?.map(|entry| Ok(entry?.path()));
    for source in own.chain(SHARED.map(|it| io::Result::Ok(root.join(it)))) {
        let source = source?;
        fs::copy(&source, site.join(source.file_name().unwrap_or_default()))?;
    }
    Ok(site)
}

/// Serves the files as they are now, and tells the page that it has a room of so many `seats` here.
pub(crate) fn router(site: &Path, seats: u8) -> Result<Router> {
    let mut router = Router::new();
    for entry in fs::read_dir(site)? {
        let path = entry?.path();
        let mut route = format!("/{}", path.file_name().unwrap_or_default().display());
        let kind = match path.extension().and_then(|it| it.to_str()) {
            Some("html") => "text/html",
            Some("css") => "text/css",
            Some("js") => "text/javascript",
            Some("wasm") => "application/wasm",
            _ => continue,
        };
        let mut bytes = fs::read(&path)?;
        if route == "/index.html" {
            let filled = format!("data-seats=\"{seats}\"");
            bytes = String::from_utf8(bytes)?.replace("data-seats=\"\"", &filled).into();
            route = "/".into();
        }
        let response = ([(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-store")], Bytes::from(bytes));
        router = router.route(&route, get(async move || response));
    }
    Ok(router)
}
