import { type ComponentProps, type ReactNode, useId } from "react";

export type Values = (name: string) => string;

interface FormProps {
  className?: string;
  /** While it is, submitting does nothing. Its button stays enabled, which keeps the keyboard's place. */
  busy?: boolean;
  onSubmit: (value: Values, form: HTMLFormElement) => void;
  children: ReactNode;
}

export function Form({ className = "fields", busy, onSubmit, children }: FormProps) {
  return (
    <form
      className={className}
      aria-busy={busy}
      onSubmit={(event) => {
        event.preventDefault();
        const data = new FormData(event.currentTarget);
        if (!busy) onSubmit((name) => (data.get(name) as string | null) ?? "", event.currentTarget);
      }}
    >
      {children}
    </form>
  );
}

export function Field({ label, hint, ...input }: { label: string; hint?: string } & ComponentProps<"input">) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <input id={id} autoComplete="off" spellCheck={false} aria-describedby={hint && `${id}hint`} {...input} />
      {hint && <small id={`${id}hint`}>{hint}</small>}
    </div>
  );
}

interface ChoiceProps extends Pick<ComponentProps<"select">, "name" | "value"> {
  label: string;
  options: (string | [value: string, title: string])[];
  onChoose?: (value: string) => void;
}

export function Choice({ label, options, onChoose, ...select }: ChoiceProps) {
  const id = useId();
  return (
    <div className="field choice">
      <label htmlFor={id}>{label}</label>
      <select id={id} onChange={(event) => onChoose?.(event.target.value)} {...select}>
        {options.map((option) => {
          const [value, title] = typeof option === "string" ? [option, option] : option;
          return (
            <option key={value} value={value}>
              {title}
            </option>
          );
        })}
      </select>
    </div>
  );
}
