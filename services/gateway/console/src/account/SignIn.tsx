import { filledAs } from "../forms/Control";
import { OperationForm, type Values } from "../forms/Form";
import logo from "../shell/logo.svg";
import { useTitle } from "../ui/Page";
import { Preferences } from "./Preferences";
import { SingleSignOn } from "./SingleSignOn";
import { words } from "./words";

export function SignIn() {
  useTitle(words.signIn);
  return (
    <main class="centred">
      <img src={logo} alt="" width={44} height={44} />
      <h1>{words.signInTo}</h1>
      <div class="card">
        <SignInForm />
      </div>
      <Preferences />
    </main>
  );
}

export function SignInForm({ initial }: { initial?: Values }) {
  return (
    <div class="stack">
      <SingleSignOn inNewTab={Boolean(initial)} />
      <OperationForm
        operation="sign_in"
        fields={["username", "password"]}
        more={initial ? undefined : { title: words.otherEnvironment, fields: ["environment"] }}
        fixed={initial && { environment: String(initial.environment) }}
        initial={initial}
        labels={words}
        controls={{ username: filledAs("username"), password: filledAs("current-password") }}
        verb={words.signIn}
      />
    </div>
  );
}
