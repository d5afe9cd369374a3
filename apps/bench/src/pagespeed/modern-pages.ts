// Pages that each exercise one part of how a browser decides what to load. What they name is made up by its extension.

const FONTS = `
  @font-face { font-family: Body; src: url(old.eot); src: url(old.eot?#x) format("embedded-opentype"), url(body.woff2) format("woff2") }
  @font-face { font-family: Body; font-weight: 700; src: url(bold.woff2) }
  @font-face { font-family: Body; font-style: italic; src: url(italic.woff2) }
  @font-face { font-family: Unused; src: url(unused.woff2) }`;

const image = (selector: string, name: string) => `${selector} { background: url(${name}.svg) }`;
const style = (...rules: string[]) => `<style>${rules.join("\n")}</style>`;

/** By name: the head and the body. */
export const MODERN_PAGES: Record<string, [head: string, body: string]> = {
  scripts: [
    `<script src=a.js></script><script async src=b.js></script><script defer src=c.js></script>
     <script nomodule src=d.js></script><script type=text/template src=e.js></script>
     <script async blocking=render src=f.js></script><script type="" src=g.js></script>`,
    `<p>Text</p><script src=h.js></script>`,
  ],
  modules: [
    `<script type=importmap>{"imports":{"lib":"./mapped.js","kit/":"./kit/"}}</script>
     <script type=module src=importer.js></script><link rel=modulepreload href=early.js>
     <script type=module>import "lib"; import "kit/part.js"; if (!document) import("./never.js")</script>`,
    `Text`,
  ],
  stylesheets: [
    `<link rel=stylesheet href=a.css><link rel=stylesheet media=print href=b.css>
     <link rel=stylesheet media="(max-width: 40em)" href=c.css><link rel=stylesheet media="(width >= 1000px)" href=d.css>
     <link rel="alternate stylesheet" title=Other href=e.css><link rel=stylesheet disabled href=f.css>
     <link rel=stylesheet type=text/less href=g.css><LINK REL=StyleSheet HREF=" h.css#part ">`,
    `<p>Text</p><link rel=stylesheet href=i.css>`,
  ],
  preloads: [
    `<link rel=preload as=style href=a.css onload="this.rel='stylesheet'"><noscript><link rel=stylesheet href=b.css></noscript>
     <link rel=stylesheet media=print href=c.css onload="this.media='all'"><link rel=preload as=script href=a.js>
     <link rel=preload as=font type=font/woff2 crossorigin href=a.woff2><link rel=preload href=no-kind.js>
     <link rel=preload as=image media="(max-width: 500px)" href=small.svg><link rel=prefetch href=next.js><link rel=icon href=icon.svg>
     <link rel=preload as=image imagesrcset="one.svg 1x, two.svg 2x">`,
    `Text`,
  ],
  "preloaded-and-used": [
    `<link rel=preload as=style href=a.css><link rel=preload as=script href=a.js>
     <link rel=stylesheet href=a.css><script src=a.js></script>`,
    `Text`,
  ],
  imports: [
    `<link rel=stylesheet href=importer.css>
     ${style(`@import "a.css"; @import url(b.css) print; @import "c.css" layer(base) supports(display: grid);`)}`,
    `<p class=imported>Text</p>`,
  ],
  "responsive-images": [
    ``,
    `<img src=a.svg srcset="a2.svg 2x"><img srcset="b400.svg 400w, b800.svg 800w, b1600.svg 1600w" src=b.svg>
     <img srcset="c,1.svg 300w,c,2.svg 700w,c,3.svg 1400w" sizes="(max-width: 600px) calc(100vw - 2rem), 300px">
     <picture><source type=image/heic srcset=d.heic><source media="(orientation: portrait)" srcset=tall.svg>
     <source type=image/svg+xml srcset=wide.svg><img src=d.svg></picture><img src=""><img src="data:image/gif,x">`,
  ],
  "lazy-images": [
    ``,
    `<img loading=lazy src=top.svg width=50 height=50><img loading=lazy hidden src=hidden.svg><img hidden src=eager.svg>
     <div style="height: 9000px"></div><img loading=lazy src=far.svg width=50 height=50><iframe loading=lazy src=frame.html></iframe>`,
  ],
  backgrounds: [
    style(
      ...[image(".used", "used"), image(".unused", "unused"), image(".gone p", "gone"), ".gone { display: none }"],
      ...[
        image("a:hover", "hover"),
        image("p.beaten", "beaten"),
        image("#winner", "winner"),
        image("details p", "folded"),
      ],
      `.used::before { content: ""; background: url(before.svg) } .used::after { background: url(no-content.svg) }`,
      `ul { list-style: url(bullet.svg) } li { background: image-set("one.svg" 1x, "two.svg" 2x) }`,
    ),
    `<p class=used>A</p><div class=gone><p>B</p></div><a href=#>C</a><p class=beaten id=winner>D</p><ul><li>E</ul>
     <details><summary>F</summary><p>G</p></details><p style="background-image: url('inline.svg')">H</p>`,
  ],
  selectors: [
    style(
      ...[image("li:nth-child(2n)", "even"), image("li:nth-child(9)", "ninth"), image("ul:has(> .new)", "has")],
      ...[
        image("ol:has(li)", "has-not"),
        image("h1 + p", "next"),
        image("h1 ~ h2", "later"),
        image("h2 + h1", "reversed"),
      ],
      ...[
        image("[data-kind^=A i]", "prefix"),
        image(":is(h1, h6):not(.plain)", "is"),
        image("p:has(+ h2) b", "sideways"),
      ],
    ),
    `<h1>A</h1><p><b>B</b></p><h2>C</h2><ul><li class=new>D<li>E<li data-kind=apple>F</ul>`,
  ],
  "nesting-and-layers": [
    style(
      `@layer low, high; @layer high { ${image("h1", "high")} } @layer low { ${image("h1#title", "low")} }`,
      `.card { & > p { background: url(nested.svg) } .absent & { background: url(absent.svg) }`,
      `  @media (min-width: 700px) { background: url(roomy.svg) } }`,
      `:root { --art: url(variable.svg); --spare: url(spare.svg) } h2 { background: var(--art) }`,
      `@supports not (display: grid) { ${image("h3", "old")} } @media (hover: hover) { ${image("h4", "mouse")} }`,
      `@media (prefers-color-scheme: dark) { ${image("body", "dark")} } h5 { background: url(loud.svg) !important } ${image("h5", "quiet")}`,
    ),
    `<h1 id=title>A</h1><div class=card><p>B</p></div><h2>C</h2><h3>D</h3><h4>E</h4><h5>F</h5>`,
  ],
  fonts: [style(FONTS, `:root { --face: Body, serif } body { font-family: var(--face) }`), `<h1>Bold</h1><p>Plain</p>`],
  "font-ranges": [
    style(
      `@font-face { font-family: "Two Words"; src: url(latin.woff2); unicode-range: U+0-FF }`,
      `@font-face { font-family: "Two Words"; src: url(greek.woff2); unicode-range: U+370-3FF }`,
      `@font-face { font-family: "Two Words"; src: url(cyrillic.woff2); unicode-range: U+400-4FF }`,
      `p { font: 1rem Two Words, sans-serif }`,
    ),
    `<p>Latin and ελληνικά</p><div>кириллица</div>`,
  ],
  embedded: [
    `<base href=assets/>`,
    `<iframe src=frame.html></iframe><iframe srcdoc="<img src=in-srcdoc.svg>"></iframe><video poster=poster.svg preload=none src=a.mp4></video>
     <audio src=a.mp3></audio><input type=image src=button.svg><svg><image href=in-svg.svg /><use href="sprite.svg#a" /></svg>
     <table background=table.svg><tr><td>A</table><object data=object.svg></object>`,
  ],
  inert: [
    `<!-- <script src=comment.js></script> --><script>const text = "<img src=string.svg>"; fetch("script-made.js")</script>`,
    `<template><img src=template.svg></template><textarea><img src=textarea.svg></textarea><noscript><img src=noscript.svg></noscript>
     <div><template shadowrootmode=open><img src=shadow.svg></template></div>`,
  ],
  broken: [`<link rel=stylesheet href=missing.none><script src=moved.js></script>`, `<img src=absent.none>Text`],
};

/** The files that are more than a blank of their kind. */
export const MODERN_FILES: Partial<Record<string, string>> = {
  "importer.js": `import "./imported.js"; export * from "./exported.js";`,
  "importer.css": `@import "imported.css";`,
  "imported.css": image(".imported", "from-import"),
  "frame.html": `<!doctype html><link rel=stylesheet href=in-frame.css><img src=in-frame.svg>`,
};
