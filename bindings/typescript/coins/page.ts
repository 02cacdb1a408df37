import { type Vec2, type View, connect, playLocally, vec2 } from "framelock";
import { type World, coins } from "./coins.js";

const query = new URLSearchParams(location.search);
const [relay, name] = [query.get("relay"), query.get("name") ?? "ada"];
const join = { room: "lobby", name, predict: 16 };
const client = relay ? connect(coins, relay, join) : playLocally(coins, { ...join, seats: 1 });

const held = new Set<string>();
addEventListener("keydown", ({ code }) => (code === "Space" ? client.command({}) : held.add(code)));
addEventListener("keyup", ({ code }) => held.delete(code));
const axis = (plus: string, minus: string): number => Number(held.has(plus)) - Number(held.has(minus));

requestAnimationFrame(function loop() {
  const { status, view } = client.update({ x: axis("ArrowRight", "ArrowLeft"), y: axis("ArrowUp", "ArrowDown") });
  const scores = view?.confirmed.current.runners.map((it) => it.score).join(" : ") ?? "";
  document.querySelector("output")!.textContent = `${status.kind === "ended" ? status.text : status.kind} ${scores}`;
  if (view) draw(view);
  requestAnimationFrame(loop);
});

function draw(view: View<World>): void {
  const canvas = document.querySelector("canvas")!.getContext("2d")!;
  function disc(from: Vec2, to: Vec2, alpha: number, radius: number, color: string): void {
    const [x, y] = vec2.toNumbers(from).map((it, index) => it + (vec2.toNumbers(to)[index] - it) * alpha);
    canvas.fillStyle = color;
    canvas.beginPath();
    canvas.arc(250 + 10 * x, 250 - 10 * y, radius, 0, 2 * Math.PI);
    canvas.fill();
  }
  canvas.fillStyle = "#223";
  canvas.fillRect(0, 0, 500, 500);
  const { coin, runners } = view.confirmed.current;
  disc(coin, coin, 0, 5, "gold");
  runners.forEach((_, seat) => {
    const { previous, current, alpha } = view.of(seat);
    disc(previous.runners[seat].position, current.runners[seat].position, alpha, 10, seat === view.seat ? "cyan" : "salmon");
  });
}
