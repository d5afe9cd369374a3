/** Does `work` on the items in order, but on only so many in each turn of the event loop. */
export function paced<Item>(perTurn: number, work: (item: Item) => void): (item: Item) => void {
  const waiting: Item[] = [];

  function doSome(): void {
    const due = waiting.splice(0, perTurn);
    if (waiting.length > 0) setImmediate(doSome);
    for (const item of due) work(item);
  }

  return (item) => {
    if (waiting.push(item) === 1) setImmediate(doSome);
  };
}
