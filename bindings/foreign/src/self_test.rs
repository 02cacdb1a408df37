//! Looking for what would make a game desync, on one machine.

use framelock::untyped::{EventLog, MatchState, Rules};
use framelock::{
    EncodingError, Ending, FrameNumber, Hash, Header, InvalidValue, MatchId, Player, Rng,
    RoomSettings, Seat, Sight, ViewTime,
};
use framelock_protocol::frame::Command;
use framelock_protocol::limits::{MAX_INPUT, MAX_SEATS};
use framelock_protocol::{Entropy, InputBytes};

/// How many frames ago the bots saw what they shoot at.
const LAG: u32 = 3;

/// A match between bots, in which each frame is run in several ways that must agree.
pub struct SelfTest {
    /// How many bots play.
    pub seats: u8,
    /// It ends after so many, or with an outcome.
    pub frames: u32,
    /// For the match and for the bots.
    pub seed: u64,
}

/// What a bot does in one frame.
pub struct Action<R: Rules> {
    /// What it holds.
    pub input: R::Input,
    /// Encoded.
    pub commands: Vec<Vec<u8>>,
}

impl SelfTest {
    /// Returns the last state's frame and hash, or the first fault with its likely cause.
    pub fn run<R: Rules>(
        &self,
        rules: &R,
        mut bot: impl FnMut(&R::State, Seat, &mut Rng) -> Result<Action<R>, String>,
    ) -> Result<(FrameNumber, Hash), String> {
        let header = self.header(rules)?;
        let (mut state, mut again) =
            (MatchState::new(rules, &header), MatchState::new(rules, &header));
        let (mut restored, mut rng) = (state.clone(), Rng::new(self.seed, 1));
        while state.frames().0 < self.frames && state.outcome().is_none() {
            let actions = (0..self.seats).map(|seat| bot(state.game(), Seat(seat), &mut rng));
            let frame = write_frame(&state, &actions.collect::<Result<Vec<_>, _>>()?)?;
            restored = restored.restored(&restored.save().map_err(text)?).map_err(text)?;
            let (before, mut copy) = (state.hash().map_err(text)?, state.clone());
            step(&mut copy, &frame)?;
            if state.hash().map_err(text)? != before {
                let number = state.frames();
                return Err(format!(
                    "in frame {number}, stepping a copy changed the original: the two share memory"
                ));
            }
            [&mut state, &mut again, &mut restored]
                .into_iter()
                .try_for_each(|it| step(it, &frame))?;
            compare(
                &state,
                &again,
                "a second run",
                "the game reads a clock, a global or memory that was never set",
            )?;
            compare(&state, &copy, "a copy", "a field is not copied")?;
            compare(&state, &restored, "a saved and loaded state", "a field is not serialized")?;
        }
        Ok((state.frames(), state.hash().map_err(text)?))
    }

    fn header(&self, rules: &impl Rules) -> Result<Header, String> {
        if !(1..=MAX_SEATS).contains(&self.seats) {
            return Err(format!("a match has 1 to {MAX_SEATS} seats"));
        }
        let mut settings = RoomSettings::default();
        settings.seats = self.seats;
        settings.tick_rate =
            rules.default_tick_rate().try_into().map_err(|it: InvalidValue| it.to_string())?;
        let (id, assets) =
            (MatchId::new(0, &mut Entropy::new([0; 32])), rules.assets_hash().map_err(text)?);
        let mut header =
            Header::new(id, "self-test".into(), rules.id().into(), assets, settings, self.seed);
        let player = |seat| Some(Player { name: format!("bot-{seat}"), ..Player::default() });
        header.players = (0..self.seats).map(player).collect();
        Ok(header)
    }
}

fn text(error: EncodingError) -> String {
    error.to_string()
}

fn write_frame<R: Rules>(state: &MatchState<R>, actions: &[Action<R>]) -> Result<Vec<u8>, String> {
    let sight = Sight::at(ViewTime::new(state.frames().back(LAG), 0));
    let encode = |Action { input, .. }: &Action<R>| {
        let mut bytes = Vec::new();
        state.rules().encode_input(input, &mut bytes).map_err(text)?;
        bytes
            .extend(state.rules().is_firing(input).then(|| sight.to_stamp()).into_iter().flatten());
        let size = bytes.len();
        InputBytes::new(&bytes)
            .ok_or(format!("the input is {size} bytes long; the limit is {MAX_INPUT}"))
    };
    let (inputs, mut frame) =
        (actions.iter().map(encode).collect::<Result<Vec<_>, _>>()?, Vec::new());
    let seats = (0..).map(Seat).zip(inputs.iter().zip(actions)).map(|(seat, (input, action))| {
        (seat, Some(input), action.commands.iter().map(|payload| Command { sight, payload }))
    });
    state.write_frame(seats, &mut frame);
    Ok(frame)
}

fn step<R: Rules>(state: &mut MatchState<R>, frame: &[u8]) -> Result<(), String> {
    state.step(frame, &mut EventLog::default()).map_err(|error| Ending::from(error).to_string())
}

fn compare<R: Rules>(
    state: &MatchState<R>,
    other: &MatchState<R>,
    what: &str,
    cause: &str,
) -> Result<(), String> {
    if state.hash().map_err(text)? == other.hash().map_err(text)? {
        return Ok(());
    }
    let fields: Vec<_> = other.differences(state).iter().map(ToString::to_string).collect();
    let (number, fields) = (state.frames().back(1), fields.join("; "));
    Err(format!("in frame {number}, {what} gave another state ({fields}): most likely {cause}"))
}
