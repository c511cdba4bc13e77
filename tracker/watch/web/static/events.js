// A list of events, newest first, each of which opens in place to its still or clip.

import { getJson } from "./api.js";
import { html, plural, show } from "./dom.js";
import { describe, toneOf } from "./wording.js";

const PAGE = 40;
const LEAD_SECONDS = 5; // Events share a clip of up to a minute, so each plays from shortly before itself.
const keyOf = ({ time, id }) => `${time},${id}`; // Each run of `tracker live` has a new store, with the same ids.

export class EventList {
  #query = {};
  #events = null; // Those on show. Null until the first page has come.
  #newest = []; // The first page as it is by now.

  // If it `follows`, new events come in by themselves while nobody reads the list. Otherwise they wait behind a button.
  constructor(list, { follows = false, older = html("button") }) {
    Object.assign(this, { list, follows, older, news: list.previousElementSibling.firstElementChild });
    this.news.onclick = () => {
      this.#showNewest();
      list.scrollTop = 0;
      list.querySelector("summary")?.focus();
    };
    older.onclick = () => this.#showOlder();
  }

  search(query) {
    [this.#query, this.#events] = [query, null];
    this.list.replaceChildren();
    this.list.ariaBusy = this.older.hidden = this.news.hidden = true;
    return this.refresh();
  }

  async refresh() {
    const query = this.#query;
    const newest = await getJson("api/events", { ...query, limit: PAGE });
    if (query !== this.#query) return;
    this.#newest = newest;
    const known = new Set(this.#events?.map(keyOf));
    const last = this.#events?.at(-1)?.time;
    const count = newest.filter((event) => !known.has(keyOf(event)) && event.time >= last).length;
    if (!known.size || (this.follows && !this.#isBeingRead())) return this.#showNewest();
    this.news.hidden = !count;
    show(this.news, count < PAGE ? plural(count, "new event") : `${PAGE} or more new events`);
  }

  #isBeingRead() {
    const { list } = this;
    const selection = getSelection();
    return (
      list.matches(":focus-within, :has([open])") ||
      (list.matches(":hover") && matchMedia("(hover)").matches) ||
      (!selection.isCollapsed && selection.containsNode(list, true)) ||
      list.scrollTop > 0 ||
      list.getBoundingClientRect().top < 0
    );
  }

  #showNewest() {
    const items = new Map(this.#events?.map((event, index) => [keyOf(event), this.list.children[index]]));
    const wanted = this.#newest.map((event) => items.get(keyOf(event)) ?? makeItem(event)); // A still is loaded once.
    if (wanted.some((item, index) => item !== this.list.children[index]) || wanted.length !== items.size) {
      this.list.replaceChildren(...wanted);
    }
    this.#events = this.#newest;
    this.list.ariaBusy = false;
    this.news.hidden = true;
    this.older.hidden = wanted.length < PAGE;
  }

  async #showOlder() {
    const shown = this.#events;
    const page = await getJson("api/events", { ...this.#query, before: keyOf(shown.at(-1)), limit: PAGE });
    if (shown !== this.#events) return;
    this.#events = [...shown, ...page];
    this.list.append(...page.map(makeItem));
    this.list.children[shown.length]?.querySelector("summary").focus();
    this.older.hidden = page.length < PAGE;
  }
}

const stillOf = (event, attributes) =>
  event.still && html("img", { src: `api/events/${event.id}/still.jpg`, ...attributes });

function makeItem(event) {
  const when = html("small", {}, html("time", {}, event.local), ` · ${event.camera}`);
  const text = html("div", { class: `state ${toneOf(event)}` }, describe(event), when);
  const clip = "clip_at" in event && html("span", { class: "pill" }, "clip");
  const media = html("div", { class: "media" });
  const details = html(
    "details",
    {},
    html("summary", {}, text, clip, stillOf(event, { alt: "", loading: "lazy" })),
    media,
  );
  details.ontoggle = async () => {
    // It is asked for again, since a clip is stored some seconds after its event.
    const parts = details.open ? await getJson(`api/events/${event.id}`).then(mediaOf, (error) => [error.message]) : [];
    show(media, ...(details.open ? parts : []));
  };
  return html("li", { "data-id": event.id }, details);
}

function mediaOf(event) {
  const still = stillOf(event, { alt: describe(event) });
  const src = `api/events/${event.id}/clip.mp4#t=${Math.max(0, event.clip_at - LEAD_SECONDS)}`;
  const clip = "clip_at" in event && html("video", { src, controls: "", playsinline: "" });
  if (clip) clip.muted = clip.autoplay = true;
  return still || clip ? [clip, still] : [html("p", {}, "This event has no still or clip.")];
}
