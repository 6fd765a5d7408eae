import { SignIn } from "./account/SignIn";
import { useSession } from "./api/session";
import { Shell } from "./shell/Shell";
import { Failure } from "./ui/Notices";
import { Toasts } from "./ui/toasts";

export function App() {
  const { data: me, error, refetch } = useSession();
  return (
    <>
      {me && <Shell />}
      {me === null && <SignIn />}
      {me === undefined && error && (
        <main class="centred">
          <Failure error={error} retry={refetch} />
        </main>
      )}
      <Toasts />
    </>
  );
}
