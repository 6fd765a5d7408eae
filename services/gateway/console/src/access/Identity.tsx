import { Link2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { useAction, useAnswer, write } from "../api/hooks";
import { may, useMe } from "../api/session";
import { OperationForm } from "../forms/Form";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { FactList } from "../ui/FactList";
import { Failure, Loaded } from "../ui/Notices";
import { translated } from "../ui/translate";

const words = translated({
  title: [
    (name: string) => `Single sign-on for ${name}`,
    (name: string) => `${name} 的单点登录`,
    (name: string) => `${name} のシングルサインオン`,
  ],
  issuer: ["Provider", "提供商", "プロバイダー"],
  subject: ["Subject at the provider", "提供商处的主体标识", "プロバイダーでのサブジェクト"],
  link: ["Link", "关联", "連携する"],
  unlink: ["Unlink", "取消关联", "連携を解除"],
  linking: [
    "The sign-in page tells it to someone whose name is taken. Linking removes this user's password and signs them out.",
    "用户名已被占用时，登录页会显示该标识。关联后，此用户的密码将被移除，并退出登录。",
    "ユーザー名が重複した人には、サインイン画面に表示されます。連携すると、このユーザーのパスワードは削除され、サインアウトされます。",
  ],
  unlinking: [
    "Unlinking signs them out, and takes away what their groups gave them.",
    "取消关联后，此用户将退出登录，并失去通过用户组获得的权限。",
    "連携を解除すると、サインアウトされ、グループから得た権限も失われます。",
  ],
});

interface Props {
  id: number;
  name: string;
}

export function Identity(user: Props) {
  const [isOpen, setOpen] = useState(false);
  const isOffered = useAnswer("login_options", {}).data?.oidc.supported;
  if (!may(useMe(), "link_identity") || !isOffered) return null;
  return (
    <>
      <Button icon={Link2} label={words.title(user.name)} onClick={() => setOpen(true)} />
      {isOpen && <Linking {...user} onClose={() => setOpen(false)} />}
    </>
  );
}

function Linking({ id, name, onClose }: Props & { onClose: () => void }) {
  const found = useAnswer("get_identity", { id });
  const unlinking = useAction(() => write("unlink_identity", { id }));
  return (
    <Dialog title={words.title(name)} onClose={onClose}>
      <Loaded query={found}>
        {({ identity }) =>
          identity ? (
            <>
              <FactList
                facts={[
                  [words.issuer, identity.issuer],
                  [words.subject, identity.subject],
                ]}
              />
              <p class="muted">{words.unlinking}</p>
              <Failure error={unlinking.error} />
              <div class="buttons">
                <Button kind="danger" disabled={unlinking.isPending} onClick={() => unlinking.mutate()}>
                  {words.unlink}
                </Button>
              </div>
            </>
          ) : (
            <OperationForm
              operation="link_identity"
              fixed={{ id }}
              labels={words}
              hints={{ subject: words.linking }}
              verb={words.link}
              onCancel={onClose}
            />
          )
        }
      </Loaded>
    </Dialog>
  );
}
