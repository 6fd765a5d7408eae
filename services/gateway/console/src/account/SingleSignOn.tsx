import { useAnswer } from "../api/hooks";
import { Failure } from "../ui/Notices";
import { words } from "./words";

/** The provider's button. In a new tab it leaves this page, and whatever is typed in it, as it is. */
export function SingleSignOn({ inNewTab }: { inNewTab: boolean }) {
  const hasFailed = new URLSearchParams(location.search).has("sso");
  const provider = useAnswer("login_options", {}).data?.oidc;
  const cause = useAnswer("get_sign_on_failure", hasFailed ? {} : null).data?.message;
  const returnTo = hasFailed ? "/" : location.pathname + location.search;
  return (
    <>
      <Failure error={cause ? new Error(cause) : null} />
      {provider?.url && (
        <>
          <a
            class="button"
            href={`${provider.url}?${new URLSearchParams({ returnTo })}`}
            target={inNewTab ? "_blank" : undefined}
          >
            {provider.label ? words.signInWith(provider.label) : words.singleSignOn}
          </a>
          <p class="either">{words.orPassword}</p>
        </>
      )}
    </>
  );
}
