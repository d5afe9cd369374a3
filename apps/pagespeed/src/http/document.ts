import type { Rule } from "lightningcss";
import type { Kind, Resource } from "../load/capture.ts";
import { mediaType, resolveUrl, textOf } from "../load/content.ts";
import type { Device } from "../load/devices.ts";
import { attribute, type Element, keyword, Markup } from "../load/markup.ts";
import { Cascade, type Sheet, type Source } from "./cascade.ts";
import { isSupported, Viewport } from "./conditions.ts";
import { parseCss } from "./css-parser.ts";
import type { Loader } from "./loader.ts";
import { ImportMap, staticImports } from "./modules.ts";
import { type Reference, referencesOf } from "./references.ts";
import { fontsInUse, imagesInUse, nearWindow } from "./rendering.ts";

const MAX_FRAME_DEPTH = 5;
/** The width at which a phone lays out a page that does not state one. */
const LEGACY_WIDTH = 980;

interface Place {
  url: string;
  level: number;
  /** The URLs of the documents around it. None: it is the page itself. */
  ancestors: string[];
}

/** Loads what one document needs, in the order in which a browser would learn of it. */
export class DocumentLoad {
  private readonly viewport: Viewport;
  private readonly source: Source;
  private readonly importMap = new ImportMap();
  private readonly expanded = new Set<string>();

  constructor(
    private readonly markup: Markup,
    private readonly place: Place,
    private readonly loader: Loader,
    private readonly device: Device,
  ) {
    this.viewport = new Viewport(device, layoutWidth(markup, device));
    this.source = { baseUrl: markup.baseUrl, level: place.level };
  }

  async run(): Promise<void> {
    const lazy = new Map<Element, Reference>();
    const started: Promise<Sheet[]>[] = [];
    const styles: Promise<Sheet[]>[] = [];
    for (const element of this.markup.elements) {
      for (const reference of referencesOf(element, this.viewport)) {
        if (reference.isLazy) lazy.set(element, reference);
        else (reference.use === "style" ? styles : started).push(this.follow(reference));
      }
    }
    await Promise.all([...started, Promise.all(styles).then((sheets) => this.render(sheets.flat(), lazy))]);
  }

  /** Loads what only the styles can tell. */
  private async render(sheets: Sheet[], lazy: Map<Element, Reference>): Promise<void> {
    const { elements } = this.markup;
    const cascade = new Cascade(sheets, this.source, this.viewport);
    const near = nearWindow(new Set(lazy.keys()), elements, cascade, this.viewport);
    const inUse = [...fontsInUse(elements, cascade), ...imagesInUse(elements, cascade)];
    await Promise.all([
      ...[...lazy].filter(([element]) => near.has(element)).map(([, reference]) => this.follow(reference)),
      ...inUse.map(({ url, kind, level }) => this.load(url, kind, level, false)),
    ]);
  }

  /** Returns the stylesheets that the reference brings in, in the order of the cascade. */
  private async follow(reference: Reference): Promise<Sheet[]> {
    const { kind, use } = reference;
    const blocks = this.place.ancestors.length === 0 && (reference.blocks ?? false);
    const level = this.place.level + 1;
    if ("text" in reference) {
      if (use === "import-map") this.importMap.add(reference.text, this.markup.baseUrl);
      else if (use === "module") await this.importsOf(reference.text, this.source, blocks);
      else if (use === "frame") await this.frame(new Markup(reference.text, this.markup.baseUrl, "utf-8"), this.place);
      else return this.withImports(parseCss(reference.text), this.source, blocks, use === "style");
      return [];
    }

    const url = resolveUrl(reference.href, this.markup.baseUrl);
    if (url === undefined) return [];
    if (use === "style" || use === "idle-style") return this.stylesheet(url, level, blocks, use === "style");
    if (use === "module") await this.module(url, level, blocks);
    else if (use !== "frame") await this.load(url, kind, level, blocks);
    else if (![...this.place.ancestors, this.place.url].includes(url)) {
      const frame = await this.load(url, kind, level, false);
      if (frame.kind === "html" && !frame.failure && this.isNew("frame", frame))
        await this.frame(Markup.of(frame), frame);
    }
    return [];
  }

  private async stylesheet(url: string, level: number, blocks: boolean, applies: boolean): Promise<Sheet[]> {
    const sheet = await this.load(url, "css", level, blocks);
    const isRefused = !["text/css", ""].includes(mediaType(sheet)) && !this.markup.isQuirky;
    if (sheet.failure || isRefused || !this.isNew(["style", applies, blocks].join(), sheet)) return [];
    const rules = parseCss(textOf(sheet, "css", this.markup.encoding));
    return this.withImports(rules, { baseUrl: sheet.url, level: sheet.level }, blocks, applies);
  }

  private async withImports(rules: Rule[], source: Source, blocks: boolean, applies: boolean): Promise<Sheet[]> {
    const imports = rules.flatMap((rule) =>
      rule.type === "import" && isSupported(rule.value.supports) ? rule.value : [],
    );
    const imported = imports.map(async ({ url: href, media, layer }): Promise<Sheet[]> => {
      const url = resolveUrl(href, source.baseUrl);
      if (url === undefined) return [];
      const sheets = await this.stylesheet(url, source.level + 1, blocks, applies && this.viewport.matches(media));
      return sheets.map((sheet) => ({ ...sheet, layer: layer?.join(".") ?? sheet.layer }));
    });
    const sheets = [...(await Promise.all(imported)).flat(), { ...source, rules }];
    return applies ? sheets : [];
  }

  private async module(url: string, level: number, blocks: boolean): Promise<void> {
    // A module may be JSON or CSS too, and is run only if it is labelled as a script.
    const script = await this.load(url, "other", level, blocks);
    if (script.kind !== "javascript" || script.failure || !this.isNew(["module", blocks].join(), script)) return;
    await this.importsOf(new TextDecoder().decode(script.body), { baseUrl: script.url, level: script.level }, blocks);
  }

  private async importsOf(code: string, { baseUrl, level }: Source, blocks: boolean): Promise<void> {
    const urls = (await staticImports(code)).flatMap((specifier) => this.importMap.resolve(specifier, baseUrl) ?? []);
    await Promise.all(urls.map((url) => this.module(url, level + 1, blocks)));
  }

  private async frame(markup: Markup, { url, level }: Pick<Place, "url" | "level">): Promise<void> {
    const ancestors = [...this.place.ancestors, this.place.url];
    if (ancestors.length > MAX_FRAME_DEPTH) return;
    await new DocumentLoad(markup, { url, level, ancestors }, this.loader, this.device).run();
  }

  private load(url: string, kind: Kind, level: number, blocks: boolean): Promise<Resource> {
    return this.loader.load(url, { kind, level, blocks, referrer: this.place.url });
  }

  /** Files can name each other in a circle. */
  private isNew(role: string, { url }: Resource): boolean {
    const id = `${role} ${url}`;
    return !this.expanded.has(id) && Boolean(this.expanded.add(id));
  }
}

function layoutWidth({ elements }: Markup, device: Device): number {
  if (!device.isMobile) return device.width;
  const meta = elements.findLast((element) => element.tagName === "meta" && keyword(element, "name") === "viewport");
  const content = (meta && attribute(meta, "content")) ?? "";
  const stated = Number(/\bwidth\s*=\s*(\d+)/i.exec(content)?.[1]);
  return stated || (/device-width|initial-scale/i.test(content) ? device.width : LEGACY_WIDTH);
}
