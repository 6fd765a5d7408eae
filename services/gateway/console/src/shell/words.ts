import { translated } from "../ui/translate";

export const words = translated({
  menu: ["Menu", "菜单", "メニュー"],
  skip: ["Skip to the page", "跳到正文", "本文へ移動"],
  ask: ["Ask", "提问", "質問する"],
  goTo: ["Go to", "跳转到", "移動"],
  noPage: [
    "There is no such page, or it is not open to you.",
    "此页面不存在，或你无权访问。",
    "このページは存在しないか、閲覧する権限がありません。",
  ],
  notFound: ["Not found", "未找到", "見つかりません"],
  expired: ["Sign in again to go on", "请重新登录以继续", "続けるには再度サインインしてください"],
});
