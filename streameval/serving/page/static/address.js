// The reader's choices. They live in the address, so links and the Back button carry them.

// Browsers ignore, or throw at, a page that rewrites its address many times a second.
const SETTLE_MS = 300;

let wanted = choicesIn(location.search);
let listener;
// The keys of the gradual change under way, and the write that will record where it has got to.
let gradualKeys = null;
let pendingWrite = null;

// By address, where the reader was on leaving it. Back and Forward return there.
const places = new Map();
let placeToRestore = null;

export function choicesIn(search) {
  return Object.fromEntries(new URLSearchParams(search));
}

function addressOf(choices) {
  const given = Object.entries(choices).filter(([, value]) => value != null);
  return `?${new URLSearchParams(given)}`;
}

export function currentChoices() {
  return wanted;
}

/** The address of this page with these changes. Null drops a choice. */
export function linkTo(changes) {
  return addressOf({ ...wanted, ...changes });
}

function settle() {
  clearTimeout(pendingWrite);
  if (pendingWrite) history.replaceState(null, "", addressOf(wanted));
  pendingWrite = null;
}

function leave() {
  const link = document.activeElement?.getAttribute("href");
  places.set(addressOf(wanted), { scroll: scrollY, link });
  placeToRestore = null;
}

/** After Back or Forward, once: the `scroll` position there, and the `link` that had the focus. */
export function takeRememberedPlace() {
  const place = placeToRestore;
  placeToRestore = null;
  return place;
}

/** Replaces the choices, with no step in the browser's history. */
export function rewrite(choices) {
  wanted = choices;
  history.replaceState(null, "", addressOf(wanted));
}

/** Forgets choices that no longer apply. */
export function drop(keys) {
  rewrite(Object.fromEntries(Object.entries(wanted).filter(([key]) => !keys.includes(key))));
}

/** One step in the browser's history. So is a whole run of `gradual` changes, such as a drag. */
export function goTo(choices, { gradual = false } = {}) {
  const address = addressOf(choices);
  const keys = gradual ? Object.keys(choices).join() : null;
  if (address === addressOf(wanted)) return listener();
  if (gradual && keys === gradualKeys) {
    pendingWrite ??= setTimeout(settle, SETTLE_MS);
  } else {
    settle();
    leave();
    history.pushState(null, "", address);
  }
  [wanted, gradualKeys] = [choicesIn(address), keys];
  listener();
}

export function choose(changes, options) {
  goTo({ ...wanted, ...changes }, options);
}

export function onChoice(callback) {
  listener = callback;
  // The browser would scroll before the view has been drawn.
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => {
    clearTimeout(pendingWrite);
    leave();
    [wanted, gradualKeys, pendingWrite] = [choicesIn(location.search), null, null];
    placeToRestore = places.get(addressOf(wanted)) ?? { scroll: 0 };
    listener();
  });
}
