// Events in words.

import { duration } from "./dom.js";

const BLINDNESS = {
  dark: "its picture is black",
  covered: "its lens is covered",
  frozen: "its picture is frozen",
  shaken: "its view moves",
  slow: "its detector is too slow",
};
const WORDING = {
  started: (who) => `${who} appeared`,
  ended: (who) => `${who} is gone`,
  crossed: (who, { name, direction }) => `${who} crossed ${name}, ${direction}`,
  entered: (who, { name }) => `${who} entered ${name}`,
  left: (who, { name, dwell }) => `${who} left ${name} after ${duration(dwell)}`,
  dwelled: (who, { name, dwell }) => `${who} has stayed in ${name} for ${duration(dwell)}`,
  turned: (who, { origin, name }) => `${who} went from ${origin} to ${name}`,
  occupancy: (_, { name, occupancy }) => `${occupancy} in ${name}`,
  alarm_raised: (who, { name, track, occupancy }) => `Alarm ${name}: ${track ? who : `${occupancy} inside`}`,
  alarm_cleared: (_, { name }) => `Alarm ${name} is over`,
  camera_down: () => "Camera down",
  camera_up: () => "Camera up",
  camera_blind: (_, { name }) => `Camera blind: ${BLINDNESS[name] ?? name}`,
  camera_recovered: () => "Camera sees again",
};
const TONES = {
  dwelled: "warn",
  alarm_raised: "bad",
  alarm_cleared: "good",
  camera_down: "bad",
  camera_up: "good",
  camera_blind: "warn",
  camera_recovered: "good",
};

export const typeName = (type) => type.replaceAll("_", " ");
export const toneOf = (event) => TONES[event.type] ?? event.direction ?? "";

export function describe(event) {
  const speed = "speed_kmh" in event ? `, at ${event.speed_kmh.toFixed(0)}\u00a0km/h` : "";
  return (WORDING[event.type]?.(nameOf(event), event) ?? typeName(event.type)) + speed;
}

// By the number on the video. A class without a name is its number, but for the 0 of detectors that know no classes.
function nameOf({ class: kind, track, identity = track }) {
  if (typeof kind === "string") return `${kind} ${identity}`;
  return kind ? `track ${identity} (class ${kind})` : `track ${identity}`;
}
