import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@hexad/errors";
import type * as Client from "@kubernetes/client-node";

const CALL_TIMEOUT_MS = 15_000;
const REWATCH_MS = 1000;

/** What the API server last said about one kind of object. */
export interface Mirror<Item> {
  list(): readonly Item[];
  /** Why it may be out of date. */
  failure(): string | undefined;
  stop(): void;
}

/** A connection to the API server. */
export class Cluster {
  readonly api: Client.CoreV1Api;

  private constructor(
    private readonly client: typeof Client,
    private readonly config: Client.KubeConfig,
  ) {
    this.api = config.makeApiClient(client.CoreV1Api);
  }

  /** It never reads ~/.kube/config, whose current context could be any cluster. */
  static async connect(kubeconfig: string | undefined): Promise<Cluster> {
    if (kubeconfig === undefined && !process.env.KUBERNETES_SERVICE_HOST) {
      throw new Error("the kubernetes driver is not in a pod, so set HEXAD_TPU_KUBECONFIG");
    }
    // It is large, and only this driver needs it.
    const client = await import("@kubernetes/client-node");
    const config = new client.KubeConfig();
    try {
      if (kubeconfig === undefined) config.loadFromCluster();
      else config.loadFromFile(kubeconfig);
      return new Cluster(client, config);
    } catch (error) {
      throw new Error(`HEXAD_TPU_KUBECONFIG cannot be used: ${messageOf(error).split("\n")[0] ?? ""}`, {
        cause: error,
      });
    }
  }

  /** The answer, or undefined for one of the `expected` statuses. The client has no time limit of its own. */
  async ask<T>(request: Promise<T>, ...expected: number[]): Promise<T | undefined> {
    const answered = new AbortController();
    const tooLate = sleep(CALL_TIMEOUT_MS, undefined, { signal: answered.signal }).then(() => {
      throw new Error(`no answer in ${CALL_TIMEOUT_MS} ms`);
    });
    try {
      return await Promise.race([request, tooLate]);
    } catch (error) {
      if (!(error instanceof this.client.ApiException)) throw error;
      if (expected.includes(error.code)) return undefined;
      throw new ClusterRefusal(error.code, error.body);
    } finally {
      answered.abort();
    }
  }

  /** Lists, and then follows the changes. It throws if the first list fails. */
  async mirror<Item extends Client.KubernetesObject>(
    path: string,
    list: () => Promise<Client.KubernetesListObject<Item>>,
    onChange: (item: Item) => void,
  ): Promise<Mirror<Item>> {
    const listInTime = async () => (await this.ask(list())) as Client.KubernetesListObject<Item>;
    const informer = this.client.makeInformer(this.config, path, listInTime);
    const state: { failure?: string; stopped?: boolean; retry?: NodeJS.Timeout } = {};
    const noteFailure = (error: unknown) => {
      state.failure = messageOf(error);
      clearTimeout(state.retry);
      if (!state.stopped) state.retry = setTimeout(() => void start(), REWATCH_MS).unref();
    };
    const stop = () => {
      state.stopped = true;
      clearTimeout(state.retry);
      void informer.stop();
    };
    const start = async () => {
      const before = state.retry;
      await informer.start().catch(noteFailure);
      if (state.retry === before) state.failure = undefined;
      // The informer does not notice a stop while it connects.
      if (state.stopped) stop();
    };
    informer.on("error", noteFailure);
    informer.on("change", onChange);
    await start();
    if (state.failure === undefined) return { list: () => informer.list(), failure: () => state.failure, stop };
    stop();
    throw new Error(`Kubernetes will not list or watch ${path}: ${state.failure}`);
  }
}

/** The API server answered, with an error. */
export class ClusterRefusal extends Error {
  constructor(
    readonly status: number,
    body: unknown,
  ) {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const [, message] = /"message":("(?:[^"\\]|\\.)*")/.exec(text) ?? [];
    super(message ? (JSON.parse(message) as string).slice(0, 500) : `status ${status}`);
  }
}
