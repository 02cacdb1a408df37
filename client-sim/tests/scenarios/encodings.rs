//! Inputs and commands that would not arrive as they were given.

use std::collections::HashMap;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;

use framelock::{Bot, Events, Frame, Rng, Setup, View};
use framelock_sim::internals::{Check, run_seed};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::story::*;

trait Value: Clone + Debug + Default + Serialize + DeserializeOwned + 'static {}
impl<T: Clone + Debug + Default + Serialize + DeserializeOwned + 'static> Value for T {}

/// A game that only takes values of one type.
#[derive(Clone, Serialize, Deserialize)]
struct Taker<T>(PhantomData<T>);

impl<T: Value> Game for Taker<T> {
    const ID: &'static str = "taker/1";
    type Input = T;
    type Command = T;
    type Event = ();
    type Assets = ();

    fn new(_: &Setup<Self>, _: &mut Rng) -> Self {
        Self(PhantomData)
    }

    fn step(&mut self, _: &Frame<Self>, _: &mut Rng, _: &mut Events<Self>) {}
}

/// The errors for it as a command and as an input.
fn errors<T: Value>(value: T) -> Option<[String; 2]> {
    let mut client = Client::<Taker<T>>::local(Join::new("r", "ada"), ()).unwrap();
    match (client.command(&value), client.update(&value).status) {
        (Err(command), Status::Ended(input)) => Some([command.to_string(), input.to_string()]),
        (Ok(()), Status::Live) => None,
        other => panic!("{other:?}"),
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Skipped {
    item: u8,
    #[serde(skip)]
    #[expect(dead_code, reason = "only `Debug` shows it")]
    count: u8,
}

#[test]
fn each_attribute_that_loses_data_is_an_error_that_names_the_type_and_the_cause() {
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Tagged {
        #[default]
        Stop,
    }
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[serde(tag = "type", content = "value")]
    enum Adjacent {
        #[default]
        Stop,
    }
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        #[default]
        Stop,
    }
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    struct Flat {
        #[serde(flatten)]
        inner: Skipped,
    }
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    struct Sparse {
        #[serde(skip_serializing_if = "Option::is_none")]
        target: Option<u8>,
        count: u8,
    }
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    enum Shifted {
        #[serde(skip)]
        #[default]
        Local,
        Buy,
        Sell,
    }
    for (errors, name, cause) in [
        (errors(Tagged::Stop), "Tagged", "serde(tag"),
        (errors(Adjacent::Stop), "Adjacent", "serde(tag"),
        (errors(Untagged::Stop), "Untagged", "serde(untagged)"),
        (errors(Flat::default()), "Flat", "serde(flatten)"),
        (errors(Sparse { target: None, count: 0 }), "Sparse", "skip_serializing_if"),
        (errors(vec![Sparse { target: None, count: 1 }; 2]), "Sparse", "skip_serializing_if"),
        (
            errors(Skipped { item: 1, count: 2 }),
            "Skipped",
            "count: 2 } arrives as Skipped { item: 1, count: 0",
        ),
        (
            errors(Shifted::Buy),
            "Shifted",
            "Buy arrives as Sell; a field is probably left out by `#[serde(skip)]`",
        ),
    ] {
        let [command, input] = errors.unwrap_or_else(|| panic!("{name} passes"));
        assert!(
            command.starts_with("the command `") && input.starts_with("the input `"),
            "{input}"
        );
        assert!(
            [&command, &input].iter().all(|it| it.contains(name) && it.contains(cause)),
            "{input}"
        );
    }
}

#[test]
fn what_arrives_whole_is_no_error() {
    assert_eq!(errors(Skipped { item: 1, count: 0 }), None);
    assert_eq!(errors((0..20_u8).zip(20..40_u8).collect::<HashMap<_, _>>()), None);
    assert_eq!(errors((f32::NAN, String::from("é"), Some(()))), None);
}

#[test]
fn the_check_and_the_soak_fail_a_bot_that_gives_such_a_command() {
    struct Buyer;
    impl Bot for Buyer {
        type Game = Taker<Skipped>;

        fn new(_: Rng) -> Self {
            Self
        }

        fn act(&mut self, _: &View<Self::Game>, commands: &mut Vec<Skipped>) -> Skipped {
            commands.push(Skipped { item: 1, count: 2 });
            Skipped::default()
        }
    }
    let (_, problems) =
        Check { players: 2, frames: 600, seed: 1 }.problems::<Buyer>(&Arc::new(())).unwrap();
    for error in [problems.concat(), run_seed::<Buyer>(1, &Arc::new(())).unwrap_err().to_string()] {
        assert!(error.contains("Skipped` does not survive its own encoding"), "{error}");
    }
}
