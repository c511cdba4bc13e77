// A card for each camera, with its live picture. Cards go by name, since a site may change while the page is open.

import { address, request } from "./api.js";
import { find, html, show, sleep } from "./dom.js";
import { openEditor } from "./editor.js";

const cards = new Map();
const onScreen = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) target.dataset.visible = isIntersecting;
});

export function showCameras(cameras) {
  for (const [name, card] of cards) {
    if (!cameras.some((camera) => camera.name === name)) {
      onScreen.unobserve(card.screen);
      card.element.remove();
      cards.delete(name);
    }
  }
  const grid = find("#cameras");
  cameras.forEach((camera, index) => {
    if (!cards.has(camera.name)) cards.set(camera.name, makeCard(camera.name));
    const card = cards.get(camera.name);
    if (grid.children[index] !== card.element) grid.insertBefore(card.element, grid.children[index]);
    showCamera(card, camera);
  });
}

export function showDisconnected() {
  for (const card of cards.values()) showCamera(card, { up: null, notice: "Not connected", alarms: [], rooms: [] });
}

function showCamera(card, camera) {
  const { up, problem, alarms, rooms } = camera;
  const isBlind = up && problem;
  card.up = up;
  card.title.className = `state ${isBlind ? "warn" : { true: "good", false: "bad", null: "" }[up]}`;
  card.screen.classList.toggle("blind", Boolean(isBlind));
  const waiting = camera.notice ?? (problem ? `No signal: ${problem}` : "Connecting…");
  show(card.notice, isBlind ? `Blind: ${problem}` : !up && waiting);
  show(card.figures, up && `${camera.fps.toFixed(0)} fps · ${camera.tracks} in view`);
  card.figures.title = up ? `${(1000 * camera.delay).toFixed(0)} ms of delay, ${camera.dropped} frames dropped` : "";
  show(
    card.states,
    ...alarms.map((name) => html("span", { class: "pill state bad" }, `Alarm: ${name}`)),
    ...rooms.map(({ name, occupants }) => up && !isBlind && html("span", { class: "pill" }, `${occupants} in ${name}`)),
    camera.clip_problem && html("span", { class: "pill state warn" }, `No clips: ${camera.clip_problem}`),
  );
  card.edit.disabled = !camera.has_picture;
}

function makeCard(name) {
  const [image, notice, figures] = [html("img", { alt: name }), html("p"), html("small")];
  const [title, states] = [html("h2", {}, name), html("div", { class: "states" })];
  const edit = html("button", { class: "changes", title: "Lines, zones, ignored regions and the ground" }, "Edit");
  edit.onclick = () => openEditor(name);
  const screen = html("div", { class: "screen" }, image, notice, states);
  const element = html(
    "article",
    { class: "card", "aria-label": name },
    screen,
    html("div", { class: "bar" }, title, figures, edit),
  );
  const card = { element, screen, image, notice, title, figures, edit, states };
  onScreen.observe(screen);
  queueMicrotask(() => play(name, card));
  return card;
}

// A browser has six connections to a server, and the pictures must leave some for all else.
const turns = { free: 4, waiting: [] };

async function inTurn(work) {
  if (turns.free > 0) turns.free--;
  else await new Promise((wake) => turns.waiting.push(wake));
  try {
    return await work();
  } finally {
    if (turns.waiting.length) turns.waiting.shift()();
    else turns.free++;
  }
}

// Each picture is asked for when the last has come, and only while it can be seen.
async function play(camera, card) {
  for (let after = ""; cards.get(camera) === card;) {
    if (document.hidden || find("#editor").open || card.screen.dataset.visible !== "true" || (after && !card.up)) {
      await sleep(0.2);
      continue;
    }
    try {
      const answer = await inTurn(() => request(address("api/camera/frame.jpg", { camera, after })));
      if (answer.status === 204) {
        if (!card.up) await sleep(1); // Or dead cameras would hold up the others.
        continue;
      }
      after = answer.headers.get("X-Serial");
      const previous = card.image.src;
      card.image.src = URL.createObjectURL(await answer.blob());
      await card.image.decode().finally(() => URL.revokeObjectURL(previous));
    } catch {
      await sleep(1);
    }
  }
}
