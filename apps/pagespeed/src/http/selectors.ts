import type { Selector, SelectorComponent } from "lightningcss";
import {
  attribute,
  childrenOf,
  descendantsOf,
  type Element,
  keyword,
  ownText,
  parentOf,
  words,
} from "../load/markup.ts";

type Component<Type> = Extract<SelectorComponent, { type: Type }>;

const [ID, CLASS, TYPE] = [1 << 20, 1 << 10, 1];
const CONTROLS = ["button", "input", "select", "textarea", "option", "fieldset"];

/** Long lists would make every test of a position cost their length. */
const siblingLists = new WeakMap<object, Element[]>();

/** Whether a selector picks an element of a page that nobody has touched yet. `anchor` is the subject of a `:has()`. */
export function matches(selector: Selector, element: Element, anchor?: Element, end = selector.length): boolean {
  for (let index = end - 1; index >= 0; index--) {
    const component = selector[index];
    if (component?.type === "combinator" && component.value !== "pseudo-element") {
      return relatives(element, component.value).some((relative) => matches(selector, relative, anchor, index));
    }
    if (component && !matchesSimple(component, element, anchor)) return false;
  }
  return true;
}

export function specificity(selector: Selector): number {
  return selector.reduce((sum, component) => sum + weight(component), 0);
}

/** Writes the selectors of the enclosing rule in place of `&`. */
export function unnested(selector: Selector, outer: Selector[]): Selector {
  return selector.map((component): SelectorComponent => {
    if (component.type === "nesting") return { type: "pseudo-class", kind: "is", selectors: outer };
    if (component.type !== "pseudo-class") return component;
    if (component.kind !== "is" && component.kind !== "where" && component.kind !== "not") return component;
    return { ...component, selectors: component.selectors.map((inner) => unnested(inner, outer)) };
  });
}

/** One of the `indexKeysOf` every element that the selector can match. */
export function indexKey(selector: Selector): string {
  const subject = selector.slice(selector.findLastIndex(({ type }) => type === "combinator") + 1);
  const keys = subject.flatMap((component) => {
    if (component.type === "type") return component.name.toLowerCase();
    return component.type === "id" ? `#${component.name}` : component.type === "class" ? `.${component.name}` : [];
  });
  return keys.at(-1) ?? "*";
}

export function indexKeysOf(element: Element): string[] {
  const classes = words(attribute(element, "class")).map((name) => `.${name}`);
  return ["*", element.tagName.toLowerCase(), `#${attribute(element, "id") ?? ""}`, ...classes];
}

function weight(component: SelectorComponent): number {
  if (component.type === "id") return ID;
  if (component.type === "type" || component.type === "pseudo-element") return TYPE;
  if (component.type !== "pseudo-class")
    return component.type === "class" || component.type === "attribute" ? CLASS : 0;
  if (component.kind === "is" || component.kind === "not" || component.kind === "has") {
    return Math.max(0, ...component.selectors.map(specificity));
  }
  return component.kind === "where" ? 0 : CLASS;
}

function matchesSimple(component: SelectorComponent, element: Element, anchor: Element | undefined): boolean {
  switch (component.type) {
    case "type":
      return component.name.toLowerCase() === element.tagName.toLowerCase();
    case "id":
      return attribute(element, "id") === component.name;
    case "class":
      return words(attribute(element, "class")).includes(component.name);
    case "attribute":
      return matchesAttribute(component, attribute(element, component.name.toLowerCase()));
    case "pseudo-class":
      return matchesPseudoClass(component, element, anchor);
    default:
      return true;
  }
}

function matchesAttribute({ operation }: Component<"attribute">, text: string | undefined): boolean {
  if (text === undefined || !operation) return text !== undefined;
  const fold = (value: string) => (operation.caseSensitivity?.includes("insensitive") ? value.toLowerCase() : value);
  const [actual, wanted] = [fold(text), fold(operation.value)];
  if (operation.operator === "equal") return actual === wanted;
  if (operation.operator === "includes") return words(actual).includes(wanted);
  if (operation.operator === "dash-match") return `${actual}-`.startsWith(`${wanted}-`);
  const test = ({ prefix: "startsWith", suffix: "endsWith", substring: "includes" } as const)[operation.operator];
  return wanted !== "" && actual[test](wanted);
}

function matchesPseudoClass(pseudo: Component<"pseudo-class">, element: Element, anchor: Element | undefined): boolean {
  const has = (name: string) => attribute(element, name) !== undefined;
  switch (pseudo.kind) {
    case "is":
    case "where":
    case "any":
    case "not":
      return pseudo.selectors.some((inner) => matches(inner, element, anchor)) !== (pseudo.kind === "not");
    case "has":
      return pseudo.selectors.some((inner) => hasRelative(inner, element));
    case "root":
    case "scope":
      return anchor && pseudo.kind === "scope" ? element === anchor : element.tagName === "html";
    case "empty":
      return childrenOf(element).length === 0 && ownText(element) === "";
    case "link":
    case "any-link":
      return element.tagName === "a" && has("href");
    case "checked":
      return has("checked") || has("selected");
    case "open":
    case "required":
      return has(pseudo.kind);
    case "disabled":
    case "enabled":
      return CONTROLS.includes(element.tagName) && has("disabled") === (pseudo.kind === "disabled");
    case "defined":
      return !element.tagName.includes("-");
    case "dir":
      return (inheritedAttribute(element, "dir") ?? "ltr") === pseudo.direction;
    case "lang":
      return pseudo.languages.some((language) =>
        `${inheritedAttribute(element, "lang") ?? ""}-`.startsWith(`${language.toLowerCase()}-`),
      );
    default:
      return matchesPosition(pseudo, element);
  }
}

/** `:first-child`, `:nth-last-of-type()` and their kin. Any other pseudo-class is a state that the page is not in. */
function matchesPosition(pseudo: Component<"pseudo-class">, element: Element): boolean {
  const [, place, among] = /^(first|last|only|nth|nth-last)-(child|of-type)$/.exec(pseudo.kind) ?? [];
  if (place === undefined) return false;
  const filter = "of" in pseudo ? pseudo.of : undefined;
  let peers = siblingsOf(element);
  if (among === "of-type") peers = peers.filter(({ tagName }) => tagName === element.tagName);
  if (filter) peers = peers.filter((sibling) => filter.some((inner) => matches(inner, sibling)));
  const index = peers.indexOf(element);
  if (index < 0 || place === "only") return index === 0 && peers.length === 1;
  const position = place.endsWith("last") ? peers.length - index : index + 1;
  const { a, b } = "a" in pseudo ? pseudo : { a: 0, b: 1 };
  return a === 0 ? position === b : (position - b) % a === 0 && (position - b) / a >= 0;
}

function hasRelative(inner: Selector, element: Element): boolean {
  const [first, second] = inner;
  const isAnchored = first?.type === "pseudo-class" && first.kind === "scope";
  const isSideways = isAnchored && second?.type === "combinator" && second.value.endsWith("sibling");
  const root = (isSideways ? parentOf(element) : undefined) ?? element;
  return descendantsOf(root).some((candidate) => matches(inner, candidate, element));
}

function relatives(element: Element, combinator: Component<"combinator">["value"]): Element[] {
  if (combinator.endsWith("sibling")) {
    const siblings = siblingsOf(element);
    const index = siblings.indexOf(element);
    return siblings.slice(combinator === "next-sibling" ? Math.max(0, index - 1) : 0, index);
  }
  const ancestors: Element[] = [];
  for (let parent = parentOf(element); parent; parent = combinator === "child" ? undefined : parentOf(parent)) {
    ancestors.push(parent);
  }
  return ancestors;
}

function siblingsOf(element: Element): Element[] {
  const { parentNode } = element;
  if (parentNode === null) return [element];
  const siblings = siblingLists.get(parentNode) ?? childrenOf(parentNode);
  siblingLists.set(parentNode, siblings);
  return siblings;
}

function inheritedAttribute(element: Element, name: string): string | undefined {
  return [element, ...relatives(element, "descendant")].map((each) => keyword(each, name)).find(Boolean);
}
