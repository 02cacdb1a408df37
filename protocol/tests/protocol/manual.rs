//! Checks the code against the hex examples in `docs/`, which are the golden vectors.
//!
//! In a `hex` block, `name:` begins an example and `#` begins a comment.

use std::collections::BTreeMap;

/// Asserts that the examples of `page` whose names are `in_scope` are exactly `produced`.
pub(crate) fn assert_shows(
    page: &str,
    in_scope: impl Fn(&str) -> bool,
    produced: Vec<(String, Vec<u8>)>,
) {
    let mut shown = examples(page);
    shown.retain(|name, _| in_scope(name));
    let mut faults = Vec::new();
    for (name, bytes) in produced {
        if shown.remove(name.as_str()).as_ref() != Some(&bytes) {
            let hex: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            faults.push(format!("{name}: {}", hex.join(" ")));
        }
    }
    faults.extend(shown.keys().map(|name| format!("{name}: (nothing)")));
    assert!(faults.is_empty(), "unlike the manual, the code gives\n{}", faults.join("\n"));
}

fn examples(page: &str) -> BTreeMap<&str, Vec<u8>> {
    let mut examples = BTreeMap::new();
    for block in page.split("```").filter_map(|block| block.strip_prefix("hex")) {
        let mut current = None;
        let lines = block.lines().filter_map(|line| line.split('#').next());
        for word in lines.flat_map(str::split_whitespace) {
            if let Some(name) = word.strip_suffix(':') {
                assert!(!examples.contains_key(name), "two examples are named {name}");
                current = Some(examples.entry(name).or_insert(Vec::new()));
            } else {
                let byte = u8::from_str_radix(word, 16).expect("an example holds only hex");
                current.as_mut().expect("a block begins with a name").push(byte);
            }
        }
    }
    examples
}
