//! The arena in a browser. The page supplies input and draws, and the rest is here.
#![cfg(target_family = "wasm")]

mod ending;
mod lag;
mod panel;
mod scene;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use framelock::math::{Fixed, Vec2};
use framelock::transport::WebSocket;
use framelock::{Client, FrameNumber, Join, Status};
use framelock_arena::{Arena, Controls, Map, Order};
use serde_json::json;
use wasm_bindgen::prelude::*;

use lag::{Conditions, Lagged};
use scene::Scene;

/// Enough for the longest round trip that the page's slider gives.
const PREDICTION: u8 = 40;
/// A little over the gun's own, so that no shot is refused for being early.
const RELOAD: Duration = Duration::from_millis(370);

/// One person's place in a match.
#[wasm_bindgen]
pub struct Player {
    client: Client<Arena>,
    conditions: Arc<Mutex<Conditions>>,
    scene: Scene,
    controls: Controls,
    loaded_at: FrameNumber,
}

#[wasm_bindgen]
impl Player {
    /// Joins `room` on the relay at a `ws://` or `wss://` address, or with none plays alone.
    /// With `seats`, a room that it creates has so many, and gives a seat that was left to a newcomer.
    #[wasm_bindgen(constructor)]
    pub fn new(
        relay: &str,
        room: &str,
        name: &str,
        token: Option<String>,
        seats: Option<u8>,
    ) -> Result<Self, JsError> {
        let (mut join, conditions) = (Join::new(room, name), Arc::default());
        if let Some(token) = token {
            join = join.token(token);
        }
        if let Some(seats) = seats {
            join = join.seats(seats).substitutes(Duration::ZERO);
        }
        let client = match relay {
            "" => Client::local(join, Map::standard())?,
            url => {
                let link = Lagged::new(WebSocket::new(url)?, Arc::clone(&conditions));
                Client::with_transport(link, join, Map::standard())?
            }
        };
        let (scene, controls, loaded_at) = Default::default();
        Ok(Self { client, conditions, scene, controls, loaded_at })
    }

    /// The map's shapes, as JSON.
    pub fn scenery() -> String {
        json!(scene::scenery()).to_string()
    }

    /// Adds to the round trip. Each way it also delays by up to `jitter_ms`, and loses a share.
    pub fn impair(&self, lag_ms: u32, jitter_ms: u32, loss_percent: u32) -> Result<(), JsError> {
        *self.conditions.lock()? = Conditions { lag_ms, jitter_ms, loss_percent };
        Ok(())
    }

    /// Sets the page's three switches.
    pub fn switch(&mut self, predicts: bool, interpolates: bool, reviews_shots: bool) {
        let drawing = self.client.drawing_mut();
        drawing.predict = if predicts { PREDICTION } else { 0 };
        (drawing.interpolate, drawing.review_shots) = (interpolates, reviews_shots);
    }

    /// A hidden tab gets no drawn frames, so it tells the room that it is away.
    pub fn set_hidden(&mut self, is_hidden: bool) {
        if is_hidden { self.client.suspend() } else { self.client.resume() }
    }

    /// Leaves the match at this frame.
    pub fn leave_at(&mut self, frames: u32) {
        self.client.leave_at(FrameNumber(frames));
    }

    /// The secret with which a reloaded page gets its seat back from a relay that has keys.
    pub fn ticket(&self) -> Option<String> {
        self.client.ticket().map(str::to_owned)
    }

    /// One drawn frame. Takes the keys and the mouse's place on the field, and returns JSON.
    pub fn update(&mut self, throttle: i8, steer: i8, x: f32, y: f32, fires: bool) -> String {
        (self.controls.throttle, self.controls.steer) = (throttle, steer);
        self.aim(point([x, y]), fires);
        let update = self.client.update(&self.controls);
        json!({ "shapes": self.scene.draw(&update), "panel": panel::describe(&update) }).to_string()
    }
}

impl Player {
    /// Aims by the last update's view, which is what the person has seen.
    fn aim(&mut self, target: Vec2, fires: bool) -> Option<()> {
        let view = self.client.view().filter(|_| self.client.status() == Status::Live)?;
        let own = view.own();
        let muzzle = own.current.tanks[view.seat.index()].muzzle_at(own.time)?;
        self.controls.aim = (target - muzzle.xy()).angle().to_u16();
        if fires && own.time.frame() >= self.loaded_at {
            self.loaded_at = own.time.frame() + own.simulation.tick_rate().frames_in(RELOAD);
            let others = view.others();
            let tanks = others.current.tanks.iter().enumerate();
            let hulls = tanks
                .filter(|&(index, _)| index != view.seat.index())
                .filter_map(|(_, tank)| Some(tank.history.boxes_at(others.time)?[0]));
            self.client.command(&Order::fire_along(muzzle, target, hulls)).ok()?;
        }
        Some(())
    }
}

/// A float may become an input, since only the input's bytes reach the simulation.
fn point(place: [f32; 2]) -> Vec2 {
    let [x, y] = place.map(|axis| Fixed::from_ratio((axis * 1024.0) as i32, 1024));
    Vec2::new(x, y)
}
