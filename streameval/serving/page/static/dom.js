// Building elements, and updating the page in place. A string only ever becomes a text node.

function withContent(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...presentNodes(children));
  return element;
}

/** Children may be nested lists, and `condition && child` leaves one out. */
function presentNodes(children) {
  return [children]
    .flat(Infinity)
    .filter(Boolean)
    .map((child) => (child instanceof Node ? child : new Text(child)));
}

/** One function for each tag: `html.p({ class: "hint" }, "text")`. Attributes are optional. */
function elementMakers(namespace) {
  const maker =
    (tag) =>
    (...children) => {
      const attributes = children[0]?.constructor === Object ? children.shift() : {};
      return withContent(document.createElementNS(namespace, tag), attributes, children);
    };
  return new Proxy({}, { get: (_, tag) => maker(tag) });
}

export const html = elementMakers("http://www.w3.org/1999/xhtml");
export const svg = elementMakers("http://www.w3.org/2000/svg");

export function byId(id) {
  return document.getElementById(id);
}

/** What makes two nodes the same thing: a `data-key`, an id, a control's name, or just the tag. */
function identity(node) {
  return [node.nodeName, node.dataset?.key ?? (node.id || node.name)].join();
}

/**
 * Changes only what differs, so focus, an open menu and selected text outlive a refresh. Give a
 * `data-key` to whatever can change places, or its neighbour's element would be rewritten as it.
 */
export function patch(parent, children) {
  const spare = new Map();
  for (const node of parent.childNodes) {
    const key = identity(node);
    spare.has(key) ? spare.get(key).push(node) : spare.set(key, [node]);
  }
  const nodes = presentNodes(children).map((fresh) => {
    const old = spare.get(identity(fresh))?.shift();
    if (old) patchNode(old, fresh);
    return old ?? fresh;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  arrange(parent, nodes);
}

/** Moving an element takes the focus from it, so the others move around the one that has it. */
function arrange(parent, nodes) {
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patchNode(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  const value = fresh.getAttribute("value");
  // What has been typed stays, until the page asks for another value than it did before.
  if (old instanceof HTMLInputElement && old.getAttribute("value") !== value && old.value !== value) {
    old.value = value ?? "";
  }
  for (const name of old.getAttributeNames()) {
    // Only the reader opens and closes a `details`.
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  // Once someone has used a control, these no longer follow their attributes.
  for (const name of ["checked", "selected"]) {
    if (name in old && old[name] !== fresh.hasAttribute(name)) old[name] = fresh.hasAttribute(name);
  }
  patch(old, [...fresh.childNodes]);
}

/** Whether an event gives a field its whole value: by Enter, by leaving it, or by a paste. */
export function isWholeValue({ type, data, target }) {
  return type === "change" || (data?.length > 1 && data === target.value);
}
