const MAX_BATCHES_IN_FLIGHT = 2;
const RESOLVED = Promise.resolve();

interface Batch<Input, Output> {
  inputs: Input[];
  outputs: Promise<Output[]>;
  settle: (outputs: Promise<Output[]>) => void;
}

/**
 * Turns the calls that are made together, or while Redis is busy with earlier ones, into one `send`, which answers them
 * in order. A batch starts only after all its calls were made, so no caller gets an answer from before it asked.
 */
export function batched<Input, Output>(
  send: (inputs: Input[]) => Promise<Output[]>,
): (input: Input) => Promise<Output> {
  let open: Batch<Input, Output> | undefined;
  let inFlight = 0;

  function flush(): void {
    if (open === undefined || inFlight === MAX_BATCHES_IN_FLIGHT) return;
    const { inputs, outputs, settle } = open;
    open = undefined;
    inFlight++;
    settle(RESOLVED.then(() => send(inputs)));
    outputs.then(landed, landed);
  }

  function landed(): void {
    inFlight--;
    flush();
  }

  return (input) => {
    if (open === undefined) {
      let settle!: Batch<Input, Output>["settle"];
      const outputs = new Promise<Output[]>((resolve) => (settle = resolve));
      open = { inputs: [], outputs, settle };
      // A tick that a microtask asks for comes when no microtask is left, and without a pass of the event loop.
      void RESOLVED.then(() => process.nextTick(flush));
    }
    const position = open.inputs.push(input) - 1;
    return open.outputs.then((outputs) => outputs[position] as Output);
  };
}

/** Lets concurrent callers share one read, begun after each of them asked. */
export function sharedRead<Output>(read: () => Promise<Output>): () => Promise<Output> {
  const ask = batched(async (callers: null[]) => new Array<Output>(callers.length).fill(await read()));
  return () => ask(null);
}
