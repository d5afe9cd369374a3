import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useId, useRef, useState } from "react";
import { Form } from "./form.tsx";
import { Failure } from "./states.tsx";

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose: () => void;
  /** `close` gives the focus back to where it was. */
  children: (close: () => void) => ReactNode;
}

export function Dialog({ title, wide, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  return (
    <dialog ref={dialog} className={wide ? "wide" : undefined} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {children(close)}
    </dialog>
  );
}

interface ConfirmProps {
  verb: string;
  /** What the verb acts on. */
  what: string;
  action: () => Promise<unknown>;
  onAsk?: () => void;
  children: ReactNode;
}

/** A button for something that cannot be undone. It asks first. */
export function Confirm({ verb, what, action, onAsk, children }: ConfirmProps) {
  const [open, setOpen] = useState(false);
  const run = useMutation({ mutationFn: action });
  const ask = () => {
    onAsk?.();
    setOpen(true);
  };
  const onClose = () => {
    setOpen(false);
    run.reset();
  };
  return (
    <>
      <button type="button" className="risky" aria-label={`${verb} ${what}`} onClick={ask}>
        {verb}
      </button>
      {open && (
        <Dialog title={`${verb} ${what}?`} onClose={onClose}>
          {(close) => (
            <Form className="stack" busy={run.isPending} onSubmit={() => run.mutate(undefined, { onSuccess: close })}>
              <p>{children}</p>
              <Failure error={run.error} />
              <Buttons close={close}>
                <button className="danger">{verb}</button>
              </Buttons>
            </Form>
          )}
        </Dialog>
      )}
    </>
  );
}

export function Buttons({ close, children }: { close: () => void; children?: ReactNode }) {
  return (
    <div className="row end">
      <button type="button" onClick={close}>
        {children ? "Cancel" : "Close"}
      </button>
      {children}
    </div>
  );
}
