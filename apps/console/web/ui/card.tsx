import { type ReactNode, useId } from "react";

export function Card({ title, aside, children }: { title: ReactNode; aside?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {aside && <div className="row">{aside}</div>}
      </header>
      {children}
    </section>
  );
}

export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** A part of a whole, beside the number that says the same. */
export function Bar({ from = 0, to, kind = "" }: { from?: number; to: number; kind?: string }) {
  return (
    <span className={`bar ${kind}`} aria-hidden="true">
      {to > 0 && <span style={{ marginLeft: `${from * 100}%`, width: `${(to - from) * 100}%` }} />}
    </span>
  );
}

export function Tabs({ label, tabs }: { label: string; tabs: { title: string; href: string; current: boolean }[] }) {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map(({ title, href, current }) => (
        <a key={href} href={href} aria-current={current ? "page" : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}
