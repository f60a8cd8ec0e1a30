// Describes elements, and brings the document in line with a description. Elements that stay are kept, so a refresh
// disturbs neither focus nor typing. Text only ever becomes text nodes and attribute values.

/** @typedef {Tag | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/**
 * Attributes by name, with these exceptions.
 * @typedef {object} Special
 * @property {string} [key] Tells an element from its siblings.
 * @property {Record<string, string | number>} [style]
 * @property {(element: HTMLElement) => void} [mounted] Called once the element is in the document.
 * @property {(event: MouseEvent) => unknown} [onclick]
 * @property {(event: KeyboardEvent) => unknown} [onkeydown]
 * @property {(event: Event) => unknown} [oninput]
 * @property {(event: Event) => unknown} [onchange]
 * @property {(event: Event) => unknown} [onsubmit]
 * @property {(event: Event) => unknown} [onclose]
 */
/** @typedef {Special & Record<string, unknown>} Props */

const SVG = 'http://www.w3.org/2000/svg';
/** What the user can change is set as a property, after the children that it may name. */
const LIVE = ['value', 'checked'];

export class Tag {
  /** @param {string} selector @param {Props} props @param {(Tag | string)[]} children */
  constructor(selector, props, children) {
    this.selector = selector;
    this.props = props;
    this.children = children;
  }
}

/** @type {WeakMap<Node, {identity: string, shown: Tag | string}>} */
const described = new WeakMap();

/**
 * Describes an element.
 * @param {string} selector Its name and classes, such as `a.button.primary`.
 * @param {Props | Child} [first]
 * @param {...Child} rest
 */
export function h(selector, first, ...rest) {
  if (first && typeof first === 'object' && !(first instanceof Tag) && !Array.isArray(first)) {
    return new Tag(selector, first, flatten(rest));
  }
  return new Tag(selector, {}, flatten([first, ...rest]));
}

/** @param {Child[]} children */
function flatten(children) {
  return children.flat(3).flatMap((child) => {
    if (child === null || child === undefined || child === false || child === '') return [];
    return [child instanceof Tag ? child : String(child)];
  });
}

/** @param {Element} root @param {Child} content */
export function render(root, content) {
  /** @type {(() => void)[]} */
  const afterwards = [];
  updateChildren(root, flatten([content]), afterwards);
  for (const call of afterwards) call();
}

/** @param {Element} parent @param {(Tag | string)[]} children @param {(() => void)[]} afterwards */
function updateChildren(parent, children, afterwards) {
  const wanted = identify(children);
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const identity = described.get(node)?.identity;
    if (identity !== undefined && wanted.has(identity)) kept.set(identity, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [identity, child] of wanted) {
    const node = kept.get(identity) ?? create(parent, child, afterwards);
    const before = described.get(node)?.shown;
    if (child !== before) {
      if (child instanceof Tag) update(/** @type {HTMLElement} */ (node), child, before, afterwards);
      else node.nodeValue = child;
      described.set(node, { identity, shown: child });
    }
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {(Tag | string)[]} children */
function identify(children) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return new Map(children.map((child) => {
    const kind = child instanceof Tag ? `${child.selector} ${child.props.key ?? ''}` : '';
    const count = (seen.get(kind) ?? 0) + 1;
    seen.set(kind, count);
    return [`${count} ${kind}`, child];
  }));
}

/** @param {Element} parent @param {Tag | string} child @param {(() => void)[]} afterwards @returns {ChildNode} */
function create(parent, child, afterwards) {
  if (!(child instanceof Tag)) return document.createTextNode(child);
  const [name = 'div'] = child.selector.split('.');
  const isSvg = name === 'svg' || parent.namespaceURI === SVG;
  const element = isSvg ? document.createElementNS(SVG, name) : document.createElement(name);
  const { mounted } = child.props;
  if (mounted) afterwards.push(() => mounted(/** @type {HTMLElement} */ (element)));
  return element;
}

/** @param {HTMLElement} element @param {Tag} tag @param {Tag | string | undefined} before @param {(() => void)[]} afterwards */
function update(element, tag, before, afterwards) {
  const [old, now] = [before instanceof Tag ? attributes(before) : {}, attributes(tag)];
  for (const name of Object.keys({ ...old, ...now })) {
    const value = now[name];
    if (value === old[name] || name === 'key' || name === 'mounted' || LIVE.includes(name)) continue;
    if (name.startsWith('on')) Reflect.set(element, name, value ?? null);
    else if (name === 'style') setStyle(element, now.style ?? {});
    else if (value === undefined || value === null || (value === false && !name.startsWith('aria-'))) {
      element.removeAttribute(name);
    } else element.setAttribute(name, value === true && !name.startsWith('aria-') ? '' : String(value));
  }
  updateChildren(element, tag.children, afterwards);
  for (const name of LIVE) {
    if (name in now && Reflect.get(element, name) !== now[name]) Reflect.set(element, name, now[name]);
  }
}

/** @param {Tag} tag @returns {Props} */
function attributes(tag) {
  const classes = [...tag.selector.split('.').slice(1), tag.props['class']].filter(Boolean);
  return { ...tag.props, class: classes.join(' ') || undefined };
}

/**
 * The content security policy forbids the `style` attribute, but not this.
 * @param {HTMLElement} element @param {Record<string, string | number>} style
 */
function setStyle(element, style) {
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, String(value));
}

/** The value of the control that an event came from. @param {Event} event */
export function valueOf(event) {
  return /** @type {HTMLInputElement} */ (event.currentTarget).value;
}
