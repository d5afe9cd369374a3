import { MonitorService } from "@hexad/contracts/hexad/api/v1/monitor_pb";
import { useQuery } from "@tanstack/react-query";
import { clientOf } from "../api.ts";
import { counted, moment } from "../format.ts";
import { linkTo } from "../route.ts";
import { Card } from "../ui/card.tsx";
import { Badge, Loaded, Notice } from "../ui/states.tsx";

const REFRESH_MS = 2000;

const SPEAKS: Partial<Record<string, string>> = {
  passwords: "Pwned Passwords",
  breach: "Have I Been Pwned",
  kv: "Consul KV",
  tpu: "Cloud TPU",
  flows: "Twilio Studio Flows",
  pagespeed: "PageSpeed Insights",
};

export function Overview({ services }: { services: string[] }) {
  return (
    <>
      <div className="tiles">
        {services.map((name) => (
          <ServiceTile key={name} name={name} />
        ))}
      </div>
      <small>Each figure is that of the one replica that answered, and includes this console’s own calls.</small>
    </>
  );
}

function ServiceTile({ name }: { name: string }) {
  const query = useQuery({
    queryKey: ["activity", name],
    refetchInterval: REFRESH_MS,
    async queryFn({ signal }) {
      const answer = await clientOf(name, MonitorService).getActivity({}, { signal, timeoutMs: 5000 });
      const activity = answer.services.find((service) => service.name === name);
      if (activity === undefined) throw new Error(`no ${name} at this address takes the console's token for it`);
      return { answer, activity };
    },
  });
  const now = query.data?.activity;
  const health = query.error ? (
    <Badge tone="bad">Unreachable</Badge>
  ) : now?.redisAway ? (
    <Badge tone="bad">Redis is away</Badge>
  ) : now && now.failures + now.problems.length > 0 ? (
    <Badge tone="warn">Needs attention</Badge>
  ) : (
    now && <Badge tone="good">Healthy</Badge>
  );

  return (
    <Card title={<a href={linkTo(name)}>{name}</a>} aside={health}>
      <small className="speaks">Speaks {SPEAKS[name]}</small>
      <Loaded query={query}>
        {({ answer, activity: { requests, failures, problems } }) => {
          const total = requests.reduce((sum, calls) => sum + calls, 0);
          const rate = total / requests.length;
          return (
            !query.error && (
              <>
                <p className="figure">
                  <strong>
                    {rate.toLocaleString("en", { maximumFractionDigits: rate < 1 ? 2 : rate < 100 ? 1 : 0 })}
                  </strong>{" "}
                  requests a second
                </p>
                <Columns values={requests} />
                <small className="row spread">
                  <span>
                    {counted(total, "request")}, {failures} failed
                  </span>
                  <span title={`Replica ${answer.replica}`}>Up since {moment(answer.startTime)}</span>
                </small>
                {problems.map((problem) => (
                  <Notice key={problem} tone="warn">
                    {problem}
                  </Notice>
                ))}
              </>
            )
          );
        }}
      </Loaded>
    </Card>
  );
}

function Columns({ values }: { values: number[] }) {
  const peak = Math.max(...values);
  return (
    <div className="columns" role="img" aria-label={`At most ${counted(peak, "request")} in one second`}>
      {values.map((value, second) => (
        <span key={second} className={value > 0 ? "used" : ""} style={{ height: `${(value / (peak || 1)) * 100}%` }} />
      ))}
    </div>
  );
}
