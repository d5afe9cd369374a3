import { join } from "node:path";
import { provideProgram } from "@hexad/programs";
import { Child, needProgram, TempDir } from "@hexad/testing";
import { expect, test, vi } from "vitest";
import { CHART, render } from "./helm.ts";

// A test may have to fetch its program.
vi.setConfig({ testTimeout: 240_000 });

async function promtool(...args) {
  const wanted = {
    names: ["promtool"],
    version: { args: ["--version"], accept: /promtool/ },
    debian: ["prometheus"],
    conda: "prometheus",
    advice: "Install promtool.",
  };
  const { path, env } = await needProgram(provideProgram(wanted));
  return new Child(path, args, { env }).output();
}

const rendered = () =>
  render({
    monitoring: { prometheusOperator: true, grafanaDashboard: true, labels: { team: "a" } },
    backup: { schedule: "0 * * * *", target: "s3://b/p", recipients: ["age1a"], maxAgeHours: 2 },
  });

test("promtool accepts the alerts and the dashboard's queries", async () => {
  const { get } = await rendered();
  const { panels } = JSON.parse(get("ConfigMap", "hexad-dashboard").data["hexad.json"]);
  const rules = panels.map(({ id, targets }) => ({
    record: `panel${id}`,
    expr: targets[0].expr.replaceAll("$__rate_interval", "1m"),
  }));
  const groups = [...get("PrometheusRule", "hexad").spec.groups, { name: "dashboard", rules }];
  await using files = new TempDir();
  const asShipped = ["alerts.yaml", "backup-alerts.yaml"].map((file) => join(CHART, "files", file));
  expect(
    await promtool("check", "rules", files.write("rules.json", JSON.stringify({ groups })), ...asShipped),
  ).toContain("SUCCESS");
});

const MINUTES = 420;
const steady = (value) => `${value}+0x${MINUTES}`;
const rising = (step) => `0+${step}x${MINUTES}`;
const CRON = '{namespace="hexad",cronjob="hexad-backup"}';

/** One series, with the values at which the alert fires and those at which it does not. */
const between = (series, bad, good, others = {}) => [bad, good].map((values) => ({ ...others, [series]: values }));
const gauge = (series, bad, good, others?) => between(series, steady(bad), steady(good), others);
const counter = (series, bad, good, others?) => between(series, rising(bad), rising(good), others);

/** Of 100 calls a minute, 95 or all are within the bound. */
function latency(labels, bound, beyond) {
  const bucket = (le) => `hexad_request_duration_seconds_bucket{${labels},le="${le}"}`;
  return counter(bucket(bound), 95, 100, { [bucket(beyond)]: rising(100), [bucket("+Inf")]: rising(100) });
}

const etcdMember = (n) => `etcd_server_has_leader{job="hexad/hexad",pod="hexad-etcd-${n}"}`;
const redisPod = 'namespace="hexad",pod="hexad-redis-kv-0",container="redis"';
const claim = '{namespace="hexad",persistentvolumeclaim="data-hexad-etcd-0"}';

const inNamespace = (series) =>
  series.includes("namespace=") ? series : `${series}{namespace="hexad"}`.replace("}{", ",");

const CASES = {
  HexadReplicaDown: gauge('up{job="hexad/hexad"}', 0, 1),
  HexadRedisAway: gauge('hexad_redis_up{service="kv"}', 0, 1),
  HexadRedisMayLoseData: gauge('hexad_redis_problem{service="kv",problem="evicts"}', 1, 0),
  HexadRedisNearlyFull: gauge('hexad_redis_memory_usage_ratio{service="kv"}', 0.9, 0.8),
  HexadStoreMemoryHigh: gauge(`container_memory_working_set_bytes{${redisPod}}`, 90, 80, {
    [`kube_pod_container_resource_limits{${redisPod},resource="memory"}`]: steady(100),
  }),
  HexadVolumeNearlyFull: gauge(`kubelet_volume_stats_available_bytes${claim}`, 10, 20, {
    [`kubelet_volume_stats_capacity_bytes${claim}`]: steady(100),
  }),
  HexadAuditEventsNotStored: counter('hexad_audit_events_not_stored_total{service="kv"}', 1, 0),
  HexadEtcdAway: gauge("hexad_kv_etcd_up", 0, 1, { 'hexad_kv_etcd_up{namespace="other"}': steady(0) }),
  HexadEtcdMemberDown: between(etcdMember(2), "1 stale", steady(1), {
    [etcdMember(0)]: steady(1),
    [etcdMember(1)]: steady(1),
  }),
  HexadEtcdAlarm: gauge('hexad_kv_etcd_alarm{alarm="NOSPACE"}', 1, 0),
  HexadEtcdNearlyFull: gauge("hexad_kv_etcd_quota_usage_ratio", 0.9, 0.8),
  HexadKvNearlyFull: gauge("hexad_kv_etcd_copy_usage_ratio", 0.9, 0.8),
  HexadKvCatalogNearlyFull: gauge('hexad_kv_catalog_usage_ratio{datacenter="dc1"}', 0.9, 0.8),
  HexadKvSlow: [
    latency('service="kv",rpc="Put"', 0.5, 1)[0],
    // A blocking query is slow on purpose.
    { ...latency('service="kv",rpc="Put"', 0.5, 1)[1], ...latency('service="kv",rpc="Read"', 0.5, 1)[0] },
  ],
  HexadFailingCalls: counter('hexad_request_errors_total{service="kv"}', 20, 5, {
    'hexad_request_duration_seconds_count{service="kv"}': rising(1000),
  }),
  HexadShedding: counter('hexad_requests_shed_total{service="kv",cause="queue"}', 1, 0),
  HexadSlowLookups: latency('service="breach",protocol="rest"', 1, 2.5),
  HexadBadCredentials: counter('hexad_auth_failures_total{service="kv"}', 120, 30),
  HexadNoticesFailed: counter('hexad_breach_notice_attempts_total{channel="email",outcome="failed"}', 1, 0),
  HexadNoticesWaiting: gauge("hexad_breach_notices_pending", 3, 0),
  HexadNoPasswordHashes: gauge("hexad_passwords_hashes", 0, 5),
  HexadPasswordsSourceAway: counter("hexad_passwords_source_sync_timestamp_seconds", 0, 60),
  HexadTpuQueueStuck: counter('hexad_tpu_starts_total{pool="a"}', 0, 1, {
    'hexad_tpu_queue_length{pool="a"}': steady(2),
  }),
  HexadCertificateExpiring: gauge("hexad_tls_certificate_expiry_seconds", 13 * 86_400, 15 * 86_400),
  HexadBackupOld: [
    { [`kube_cronjob_created${CRON}`]: steady(0) },
    { [`kube_cronjob_created${CRON}`]: steady(0), [`kube_cronjob_status_last_successful_time${CRON}`]: rising(50) },
  ],
  HexadBackupUnwatched: [
    { 'kube_cronjob_created{namespace="other",cronjob="hexad-backup"}': steady(0) },
    { [`kube_cronjob_created${CRON}`]: steady(0) },
  ],
};

test("every alert fires on its fault, is quiet without it, and says what to do", async () => {
  const { groups } = (await rendered()).get("PrometheusRule", "hexad").spec;
  const rules = groups.flatMap((group) => group.rules);
  expect(rules.filter(({ annotations }) => annotations.description).map(({ alert }) => alert)).toEqual(
    Object.keys(CASES),
  );

  const caseOf = (alert, series, count) => ({
    name: `${alert}: ${count}`,
    interval: "1m",
    input_series: Object.entries(series).map(([name, values]) => ({ series: inNamespace(name), values })),
    promql_expr_test: [
      {
        expr: `count(ALERTS{alertname="${alert}",alertstate="firing"}) or vector(0)`,
        eval_time: `${MINUTES}m`,
        exp_samples: [{ labels: "{}", value: count }],
      },
    ],
  });
  const tests = Object.entries(CASES).flatMap(([alert, [bad, good]]) => [
    caseOf(alert, bad, 1),
    caseOf(alert, good, 0),
  ]);
  await using files = new TempDir();
  const suite = {
    rule_files: [files.write("rules.json", JSON.stringify({ groups }))],
    evaluation_interval: "5m",
    tests,
  };
  expect(await promtool("test", "rules", files.write("tests.json", JSON.stringify(suite)))).toContain("SUCCESS");
});
