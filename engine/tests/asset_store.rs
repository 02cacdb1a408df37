//! Keeping assets by their hash.

use std::fs;

use framelock::{AssetError, AssetStore, assets_hash};

#[test]
fn each_version_comes_back_by_its_hash_and_a_wrong_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let store = AssetStore::beside(folder.path().join("match.flk"));
    assert_eq!(store.folder(), folder.path().join("framelock-assets"));
    let [old, new] = [(1_u32, "a"), (2, "a")].map(|it| assets_hash(&it).unwrap());
    assert!(store.get::<(u32, String)>(old).unwrap().is_none());
    for (version, hash) in [(1_u32, old), (2, new), (1, old)] {
        assert_eq!(store.put(&(version, "a")).unwrap(), hash);
    }
    assert_eq!(fs::read_dir(store.folder()).unwrap().count(), 2);
    assert_eq!(store.get(old).unwrap(), Some((1_u32, "a".to_owned())));
    assert!(matches!(store.get::<u32>(old), Err(AssetError::OtherType(_))));
    assert!(matches!(store.get::<(u32, String, u8)>(old), Err(AssetError::OtherType(_))));

    let file = store.folder().join(format!("{new}.assets"));
    fs::write(&file, [2]).unwrap();
    assert!(matches!(store.get::<u32>(new), Err(AssetError::Damaged(path)) if path == file));
    store.put(&(2_u32, "a")).unwrap();
    assert_eq!(store.get(new).unwrap(), Some((2_u32, "a".to_owned())));
    let error = AssetStore::new(&file).put(&3).unwrap_err().to_string();
    assert!(error.starts_with(&format!("cannot use {}", file.display())), "{error}");
}
