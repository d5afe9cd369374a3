import { useEffect } from "react";
import { signIn } from "../session.ts";
import { Field, Form } from "../ui/form.tsx";
import { Failure } from "../ui/states.tsx";

export function SignIn({ refused }: { refused?: boolean }) {
  useEffect(() => {
    document.title = "Sign in · Hexad";
  }, []);
  return (
    <main className="sign-in">
      <Form className="card" onSubmit={(value) => signIn(value("token").trim())}>
        <img src="logo.svg" alt="" width="44" height="44" />
        <h1>Sign in to Hexad</h1>
        <Field label="Admin token" name="token" type="password" required autoFocus />
        {refused && <Failure error={new Error("That is not this console's admin token.")} />}
        <button className="primary">Sign in</button>
        <small>
          The token is the server’s <code>HEXAD_ADMIN_TOKEN</code>, and stays in this tab. Or follow the link that{" "}
          <code>hexad&nbsp;dev</code> prints.
        </small>
      </Form>
    </main>
  );
}
