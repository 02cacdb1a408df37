//! The entity store keeps its ids and its order through every kind of copy.

use std::collections::BTreeMap;

use bincode::config::standard;
use bincode::serde::{decode_from_slice, encode_to_vec};
use framelock::{Entities, Rng};
use serde_json::json;

fn letters(store: &Entities<char>) -> String {
    store.iter().map(|(_, letter)| letter).collect()
}

#[test]
fn iteration_runs_from_oldest_to_newest() {
    let mut store = Entities::new();
    let [a, ..] = ['a', 'b', 'c'].map(|letter| store.insert(letter));
    store.remove(a);
    store.insert('d');
    store.iter_mut().for_each(|(_, letter)| letter.make_ascii_uppercase());
    assert_eq!(letters(&store), "BCD");
    store.retain(|_, letter| *letter != 'C');
    assert_eq!(letters(&store), "BD");
}

#[test]
fn a_stale_id_never_finds_another_entity() {
    let mut store = Entities::new();
    let stale = store.insert('a');
    assert_eq!(store.remove(stale), Some('a'));
    assert!(store.is_empty());
    assert_ne!(store.insert('b'), stale);
    assert!(!store.contains(stale));
    assert_eq!(store.get_mut(stale), None);
    assert_eq!(store.remove(stale), None);
}

#[test]
fn two_different_entities_can_be_changed_at_once() {
    let mut store = Entities::new();
    let [a, b, gone] = ['a', 'b', 'c'].map(|letter| store.insert(letter));
    store.remove(gone);
    let (second, first) = store.get_pair_mut(b, a).unwrap();
    (*first, *second) = ('1', '2');
    assert_eq!(letters(&store), "12");
    assert_eq!(store.get_pair_mut(a, a), None);
    assert_eq!(store.get_pair_mut(a, gone), None);
}

#[test]
fn a_store_restored_after_every_change_acts_like_one_that_never_was() {
    let mut rng = Rng::new(5, 0);
    let (mut live, mut restored) = (Entities::new(), Entities::new());
    let (mut model, mut ids) = (BTreeMap::new(), Vec::new());
    for value in 0..2000_u32 {
        if let Some(&id) = rng.pick(&ids).filter(|_| rng.chance(2, 3)) {
            assert_eq!(live.get(id), model.get(&id));
            assert_eq!([live.remove(id), restored.remove(id)], [model.remove(&id); 2]);
        } else {
            let id = live.insert(value);
            assert_eq!(restored.insert(value), id);
            assert!(!ids.contains(&id));
            ids.push(id);
            model.insert(id, value);
        }
        let bytes = encode_to_vec(restored.clone(), standard()).unwrap();
        restored = decode_from_slice(&bytes, standard()).unwrap().0;
        assert!(restored.iter().eq(model.iter().map(|(id, value)| (*id, value))));
        assert_eq!(live.len(), model.len());
    }
}

#[test]
fn a_store_that_could_repeat_an_id_does_not_load() {
    let load = |next_id: u64, ids: &[u64]| {
        let entries: Vec<_> = ids.iter().map(|id| (id, 'x')).collect();
        serde_json::from_value::<Entities<char>>(json!({ "next_id": next_id, "entries": entries }))
    };
    assert_eq!(load(5, &[1, 4]).unwrap().insert('y').to_bits(), 5);
    assert!(load(5, &[1, 1]).is_err());
    assert!(load(5, &[4, 1]).is_err());
    assert!(load(5, &[1, 5]).is_err());
    assert!(load(u64::MAX, &[]).is_err());
}
