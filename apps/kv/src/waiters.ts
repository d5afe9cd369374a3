import { PrefixMap } from "./prefix-map.ts";
import { EVERY_NAMESPACE } from "./scope.ts";
import { memberOf, SESSIONS_MEMBER, splitMember } from "./store/layout.ts";
import type { ChangeListener } from "./store/tail.ts";

/** A member, or with `tree` all that start with it. */
export interface Target {
  member: string;
  tree: boolean;
}

/** What a waiter has heard since it last asked. */
export interface News {
  /** The stream was lost or had a gap, so its target may have changed in any way. */
  restarted: boolean;
  /** Its target did not change between the last asking and this index. */
  quietThrough: number;
}

/** Hears of changes from its making on. So: make it, ask for its news, read, sleep, and ask again. */
export class Waiter {
  private news: News | undefined = { restarted: false, quietThrough: 0 };
  private rouse: (() => void) | undefined;

  constructor(
    readonly target: Target,
    private readonly waiters: Waiters,
  ) {}

  takeNews(): News {
    const news = this.news ?? { restarted: false, quietThrough: this.waiters.position };
    this.news = undefined;
    return news;
  }

  /** Returns when there is news or the time has passed, and throws when the caller has gone. */
  async sleep(ms: number, signal: AbortSignal): Promise<void> {
    if (this.news === undefined && !signal.aborted) {
      let rouse!: () => void;
      const roused = new Promise<void>((resolve) => (this.rouse = rouse = resolve));
      const timer = setTimeout(rouse, ms);
      signal.addEventListener("abort", rouse);
      await roused;
      clearTimeout(timer);
      signal.removeEventListener("abort", rouse);
    }
    signal.throwIfAborted();
  }

  wake(quietThrough: number): void {
    this.news ??= { restarted: false, quietThrough };
    this.rouse?.();
  }

  restart(): void {
    this.news = { restarted: true, quietThrough: 0 };
    this.rouse?.();
  }

  [Symbol.dispose](): void {
    this.waiters.remove(this);
  }
}

/** The calls of this replica that wait on one datacenter. */
export class Waiters implements ChangeListener {
  /** The last change that they were told of. */
  position = 0;

  private readonly all = new Set<Waiter>();
  private readonly onKeys = new Map<string, Set<Waiter>>();
  private readonly onTrees = new PrefixMap<Set<Waiter>>();

  get count(): number {
    return this.all.size;
  }

  add(target: Target): Waiter {
    const waiter = new Waiter(target, this);
    const groups = target.tree ? this.onTrees : this.onKeys;
    groups.set(target.member, (groups.get(target.member) ?? new Set<Waiter>()).add(waiter));
    this.all.add(waiter);
    return waiter;
  }

  remove(waiter: Waiter): void {
    const { member, tree } = waiter.target;
    const groups = tree ? this.onTrees : this.onKeys;
    const group = groups.get(member);
    if (group?.delete(waiter) && group.size === 0) groups.delete(member);
    this.all.delete(waiter);
  }

  changed(index: number, members: string[]): boolean {
    const previous = this.position;
    this.position = index;
    if (this.all.size === 0) return false;
    // A group is woken once, however many of its keys changed.
    const groups = new Set<Set<Waiter>>();
    const add = (group: Set<Waiter> | undefined) => group && groups.add(group);
    for (const member of members) {
      add(this.onKeys.get(member));
      if (this.onTrees.size === 0 || member === SESSIONS_MEMBER) continue;
      const { partition, key } = splitMember(member);
      this.onTrees.forPrefixesOf(member, add);
      this.onTrees.forPrefixesOf(memberOf({ partition, namespace: EVERY_NAMESPACE }, key), add);
    }
    for (const group of groups) group.forEach((waiter) => waiter.wake(previous));
    return groups.size > 0;
  }

  restarted(position: number): void {
    this.position = position;
    for (const waiter of this.all) waiter.restart();
  }
}
