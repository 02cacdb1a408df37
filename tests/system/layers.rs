//! The rules of `docs/architecture.md` about who may import whom, checked on the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Item, UseTree};

use crate::process::ROOT;

const RELAY_LAYERS: [&str; 11] = [
    "http", "webhook", "server", "control", "fleet", "backend", "net", "local", "booking", "room",
    "store",
];
const ROOM_PARTS: [&str; 6] = ["snapshots", "desync", "delivery", "tick", "roster", "log"];

/// For each child of a module, the other children that it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// Every path in a file, as it is written.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn of(file: &syn::File) -> Vec<Vec<String>> {
        let mut paths = Self::default();
        paths.visit_file(file);
        paths.0
    }

    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|it| self.add_tree(prefix, it)),
            UseTree::Name(name) => self.0.push(with(&name.ident)),
            UseTree::Rename(rename) => self.0.push(with(&rename.ident)),
            UseTree::Glob(_) => self.0.push(prefix.to_vec()),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_use_tree(&mut self, tree: &UseTree) {
        self.add_tree(&[], tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// The only inline modules are tests.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// The modules of a crate's library, without its tests.
fn modules(folder: &str) -> BTreeMap<Vec<String>, syn::File> {
    fn walk(path: &Path, files: &mut Vec<PathBuf>) {
        match fs::read_dir(path) {
            Ok(entries) => entries.for_each(|entry| walk(&entry.unwrap().path(), files)),
            Err(_) => files.extend(path.extension().filter(|it| *it == "rs").map(|_| path.into())),
        }
    }
    let (source, mut files) = (Path::new(ROOT).join(folder).join("src"), Vec::new());
    walk(&source, &mut files);
    let parsed = files.iter().map(|file| {
        let name = file.strip_prefix(&source).unwrap().with_extension("");
        let name = name.iter().map(|it| it.to_str().unwrap().to_owned());
        let name: Vec<_> = name.filter(|it| it != "mod" && it != "lib").collect();
        (name, syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap())
    });
    parsed.filter(|(name, _)| !name.iter().any(|it| it == "tests" || it == "cli")).collect()
}

fn imports(folder: &str, parent: &[&str]) -> Imports {
    let parent: Vec<String> = parent.iter().map(|it| it.to_string()).collect();
    let modules = modules(folder);
    let child_of = |path: &[String]| path.strip_prefix(&parent[..])?.first().cloned();
    let children: BTreeSet<_> = modules.keys().filter_map(|name| child_of(name)).collect();
    // What the parent has from a child counts as that child's.
    let reexports = Paths::of(&modules[&parent]);
    let owner = |name: String| match children.contains(&name) {
        true => Some(name),
        false => {
            let from_child = |it: &&Vec<_>| children.contains(&it[0]) && it.last() == Some(&name);
            reexports.iter().find(from_child).map(|path| path[0].clone())
        }
    };
    let mut imports = Imports::new();
    for (name, file) in &modules {
        let Some(child) = child_of(name) else { continue };
        let named = Paths::of(file).into_iter().filter_map(|path| {
            let supers = path.iter().take_while(|it| *it == "super").count();
            match path[0].as_str() {
                "crate" => child_of(&path[1..]),
                "super" => child_of(&[&name[..name.len() - supers], &path[supers..]].concat()),
                _ => None,
            }
        });
        let others: Vec<_> = named.filter_map(owner).filter(|it| *it != child).collect();
        imports.entry(child).or_default().extend(others);
    }
    assert!(imports.values().any(|it| !it.is_empty()), "found no imports in {parent:?}");
    imports
}

/// What is left after taking away, again and again, the modules that import none of the rest.
fn cycles(mut imports: Imports) -> Imports {
    let is_leaf = |all: &Imports, it: &BTreeSet<String>| !it.iter().any(|it| all.contains_key(it));
    while let Some((leaf, _)) = imports.iter().find(|(_, it)| is_leaf(&imports, it)) {
        imports.remove(&leaf.clone());
    }
    imports
}

/// A module that is not in `order` ranks below them all.
fn upward(imports: &Imports, order: &[&str]) -> Vec<String> {
    assert!(order.iter().all(|it| imports.contains_key(*it)), "one of {order:?} is gone");
    let rank = |name: &str| order.iter().position(|it| *it == name).unwrap_or(order.len());
    let edges = imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)));
    let upward = edges.filter(|(from, to)| rank(to) < rank(from));
    upward.map(|(from, to)| format!("{from} imports {to}")).collect()
}

#[test]
fn no_modules_import_each_other_in_a_cycle() {
    for (folder, parent) in
        [("relay", &[][..]), ("relay", &["net"]), ("relay", &["room"]), ("engine", &["session"])]
    {
        assert_eq!(cycles(imports(folder, parent)), Imports::new(), "{folder} {parent:?}");
    }
}

#[test]
fn the_relays_layers_and_a_rooms_parts_import_only_what_is_below_them() {
    assert_eq!(upward(&imports("relay", &[]), &RELAY_LAYERS), [""; 0]);
    let mut room = imports("relay", &["room"]);
    room.retain(|name, _| ROOM_PARTS.contains(&name.as_str()));
    assert_eq!(upward(&room, &ROOM_PARTS), [""; 0]);
}

/// With private fields, and methods only where it is defined, no other part can touch its state.
#[test]
fn each_part_of_a_room_has_private_fields_and_no_type_has_methods_in_a_second_file() {
    let relay = modules("relay");
    for part in ROOM_PARTS {
        let main =
            relay[&["room", part].map(String::from)[..]].items.iter().find_map(|it| match it {
                Item::Struct(it) if it.ident.to_string().to_lowercase() == part => Some(it),
                _ => None,
            });
        let is_private = |field: &syn::Field| matches!(field.vis, syn::Visibility::Inherited);
        assert!(main.unwrap().fields.iter().all(is_private), "{part}");
    }
    for (name, file) in relay.iter().chain(&modules("engine")) {
        let defines = |ident: &syn::Ident| {
            file.items.iter().any(|item| match item {
                Item::Struct(it) => it.ident == *ident,
                Item::Enum(it) => it.ident == *ident,
                _ => false,
            })
        };
        for item in &file.items {
            if let Item::Impl(syn::ItemImpl { trait_: None, self_ty, .. }) = item
                && let syn::Type::Path(path) = &**self_ty
            {
                let ident = &path.path.segments.last().unwrap().ident;
                assert!(defines(ident), "{name:?} has methods of {ident}");
            }
        }
    }
}
