use std::collections::BTreeMap;
use std::fs;

use framelock::assets_hash;
use framelock::math::{Angle, Fixed, Vec2};
use framelock_toolkit::collision::Shape;
use framelock_toolkit::data::{load, parse};
use framelock_toolkit::time::{Curve, Easing};
use serde::{Deserialize, Serialize};

use crate::{at, fixed, for_seeds};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Spell {
    text: String,
    power: Fixed,
    bonus: Option<Fixed>,
    arc: Angle,
    area: Shape,
    growth: Curve,
    costs: BTreeMap<String, u32>,
}

const TOML: &str = r#"# A comment.
text = """
Two
lines"""
power = 0.1
bonus = -1_000
arc = 22.5
area.capsule = { from = [0, 0], to = [2.5, 0], radius = "0.5" }
growth = { keys = [[0, 1], [90, 2e1]], easing = "smooth" }

[costs]
mana = 30
gold = 5
"#;

const RON: &str = r#"Spell(
    text: "Two
lines",
    power: /* a comment */ .1, // another
    bonus: Some(-1000.0),
    arc: 22.5,
    area: Capsule(from: (x: 0, y: 0), to: (x: 2.5, y: 0), radius: 0.5),
    growth: (keys: [(0, 1), (90, +20)], easing: Smooth),
    costs: {"gold": 5, "mana": 30},
)
"#;

const JSON: &str = r#"{
  "text": "Two\nlines", // a comment
  "power": 1E-1,
  "bonus": -1000,
  "arc": 22.5,
  "area": {"Capsule": {"from": [0, 0], "to": {"x": 2.5, "y": 0}, "radius": 0.50}},
  "growth": {"keys": [[0, 1], [90, 20]], "easing": "Smooth"},
  "costs": {"mana": 30, "gold": 5},
}
"#;

const FILES: [(&str, &str); 3] = [("a.toml", TOML), ("a.ron", RON), ("A.JSON", JSON)];

#[test]
fn the_same_data_has_one_hash_in_every_format_and_however_it_was_saved() {
    let expected = Spell {
        text: "Two\nlines".into(),
        power: Fixed::from_bits(429_496_730),
        bonus: Some(fixed(-1000.0)),
        arc: Angle::from_bits(1 << 28),
        area: Shape::capsule(Vec2::ZERO, at(2.5, 0.0), Fixed::HALF),
        growth: Curve::new([(0, Fixed::ONE), (90, fixed(20.0))], Easing::Smooth).unwrap(),
        costs: [("gold".into(), 5), ("mana".into(), 30)].into(),
    };
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in FILES {
        let spaced = text.replace(", ", " ,\t").replace(" = ", "=");
        for text in [
            text,
            &text.replace('\n', "\r\n"),
            &text.replace('\n', "\r"),
            &format!("\u{feff}\n{text}"),
            text.trim(),
            &spaced,
        ] {
            fs::write(folder.path().join(name), text).unwrap();
            let spell: Spell = load(folder.path().join(name)).unwrap();
            assert_eq!(
                (assets_hash(&spell).unwrap(), &spell),
                (assets_hash(&expected).unwrap(), &expected)
            );
        }
        let patched: Spell = parse(name, &text.replace("22.5", "22.6")).unwrap();
        assert_ne!(assets_hash(&patched).unwrap(), assets_hash(&expected).unwrap());
    }
}

#[test]
fn a_decimal_becomes_the_nearest_fixed_where_a_float_would_lose_digits() {
    #[derive(Deserialize)]
    struct One {
        n: Fixed,
    }
    let mut beyond_floats = 0;
    for_seeds(3000, |rng| {
        let (whole, places) = (rng.below(1 << 31) >> rng.below(31), rng.range(1..20) as u32);
        let scale = 10_u128.pow(places);
        let part = (u128::from(rng.next_u32()) << 32 | u128::from(rng.next_u32())) % scale;
        let sign = *rng.pick(&[1, -1]).unwrap();
        let text = format!(
            "{}{whole}.{part:0width$}",
            if sign < 0 { "-" } else { "" },
            width = places as usize
        );
        let bits =
            sign * ((i64::from(whole) << 32) + (((part << 33) + scale) / (2 * scale)) as i64);
        for (name, file) in [
            ("n.toml", format!("n = {text}")),
            ("n.ron", format!("(n: {text})")),
            ("n.json", format!("{{\"n\": {text}}}")),
        ] {
            assert_eq!(parse::<One>(name, &file).unwrap().n.to_bits(), bits, "{file}");
        }
        beyond_floats += u32::from(fixed(text.parse().unwrap()).to_bits() != bits);
    });
    assert!(beyond_floats > 300, "{beyond_floats}");
}

#[test]
fn a_mistake_gives_the_file_the_line_and_the_cause() {
    let mistakes = [
        ("22.5", "\"wide\"", "such as 1.5, and found `\"wide\"`"),
        ("22.5", "400", "expected degrees from -360 to 360"),
        ("22.5", "3e9", "found `3e9`"),
        ("22.5", "1e99", "found `1e99`"),
        ("22.5", "[1]", "found `[1]`"),
        ("22.5", "22,5", ""),
        ("22.5", "nan", ""),
        ("bonus", "bonsu", "unknown field `bonsu`"),
        ("30", "30.5", ""),
        ("30", "-30", ""),
        ("90", "0", "must come after"),
        ("growth", "arc", ""),
    ];
    for (name, text) in FILES {
        for (right, wrong, cause) in mistakes {
            let line = text.lines().position(|it| it.contains(right)).unwrap() as u32 + 1;
            let error = parse::<Spell>(name, &text.replace(right, wrong).replace('\n', "\r\n"))
                .unwrap_err();
            assert!(
                error.to_string().starts_with(&format!("{name}:{line}:"))
                    && error.to_string().contains(cause),
                "{wrong}: {error}"
            );
            assert_eq!((error.file().to_str(), error.line()), (Some(name), Some(line)));
        }
        let twice = parse::<Spell>(name, &text.replace("gold", "mana")).unwrap_err().to_string();
        assert!(
            twice.contains("\"mana\" is given twice") || twice.contains("duplicate key"),
            "{twice}"
        );
        for end in (0..text.len() - 3).step_by(7).filter(|_| name != "a.toml") {
            assert!(parse::<Spell>(name, &text[..end]).unwrap_err().line().is_some());
        }
    }
    let decimal_comma =
        parse::<Spell>("a.toml", &TOML.replace("[2.5, 0]", "[2,5, 0]")).unwrap_err();
    assert!(
        decimal_comma.line() == Some(8) && decimal_comma.to_string().ends_with("too many items")
    );
    let dotted_key = parse::<BTreeMap<Fixed, Fixed>>("a.toml", "0.5 = 3").unwrap_err();
    assert!(dotted_key.to_string().ends_with("needs quotes"), "{dotted_key}");
    assert!(parse::<BTreeMap<String, String>>("a.toml", "name = 5").is_err());
}

#[test]
fn a_mistake_in_a_last_value_is_not_put_on_the_closing_bracket() {
    #[derive(Debug, Deserialize)]
    #[serde(try_from = "u8")]
    struct Digit;
    impl TryFrom<u8> for Digit {
        type Error = &'static str;
        fn try_from(value: u8) -> Result<Self, Self::Error> {
            if value < 10 { Ok(Self) } else { Err("no digit") }
        }
    }
    for comma in ["", ",", ", // why"] {
        for (name, open, close) in [
            ("a.json", "{\"é\": [", "]}"),
            ("a.ron", "{\"é\": [", "]}"),
            ("a.toml", "\"é\" = [", "]"),
        ] {
            let comma = if name == "a.toml" { comma.replace("//", "#") } else { comma.into() };
            let text = format!("{open}\n1,\n\"far\"{comma}\n\n{close}");
            let error = parse::<BTreeMap<String, Vec<Fixed>>>(name, &text).unwrap_err();
            assert_eq!(error.line(), Some(3), "{error}");
        }
        for name in ["a.json", "a.ron"] {
            let text = format!("{{\n\"a\": 1,\n\"b\": \"far\"{comma}\n\n}}");
            let error = parse::<BTreeMap<String, Fixed>>(name, &text).unwrap_err();
            assert_eq!(error.line(), Some(3), "{error}");
            let text = format!("[\n1,\n11{comma}\n\n]");
            assert_eq!(parse::<Vec<Digit>>(name, &text).unwrap_err().line(), Some(3), "{name}");
        }
    }
}

#[test]
fn keys_of_any_type_are_told_apart() {
    #[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
    struct Tile {
        x: u8,
        y: u8,
    }
    let tiles = |text| parse::<BTreeMap<Tile, u8>>("a.ron", text).map(|it| it.len());
    assert_eq!(tiles("{(x: 1, y: 12): 0, (x: 11, y: 2): 0}"), Ok(2));
    assert!(tiles("{(x: 1, y: 2): 0, (x: 1, y: 2): 0}").is_err());
    for (name, text) in [
        ("a.json", r#"{"0.5": 1, "1.5": 2}"#),
        ("a.toml", "\"0.5\" = 1\n'1.5' = 2"),
        ("a.ron", "{0.5: 1, 1.5: 2}"),
    ] {
        assert_eq!(parse(name, text), Ok(BTreeMap::from([(Fixed::HALF, 1_u8), (fixed(1.5), 2)])));
    }
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let error = |name: &str| load::<Spell>(folder.path().join(name)).unwrap_err().to_string();
    let utf16: Vec<u8> =
        format!("\u{feff}{TOML}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.path().join("wide.toml"), utf16).unwrap();
    fs::write(folder.path().join("latin.toml"), b"\n# caf\xe9").unwrap();
    fs::write(folder.path().join("a.yaml"), "").unwrap();
    fs::File::create(folder.path().join("huge.json")).unwrap().set_len(65 << 20).unwrap();
    assert!(
        error("wide.toml").ends_with("wide.toml:1:1: this is not UTF-8; save the file as UTF-8")
    );
    assert!(error("latin.toml").contains("latin.toml:2:6: this is not UTF-8"));
    assert!(error("a.yaml").ends_with("must end in .toml, .ron or .json"));
    assert!(
        error("huge.json").ends_with("larger than 64 MiB")
            && error("none.ron").contains("none.ron: ")
    );
    for (name, start) in [("a.toml", "power = "), ("a.ron", "(power: "), ("a.json", "{\"power\": ")]
    {
        assert!(parse::<Spell>(name, &format!("{start}{}", "[".repeat(100_000))).is_err());
    }
}
