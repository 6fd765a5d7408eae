import { translated } from "./translate";

export const common = translated({
  save: ["Save", "保存", "保存"],
  saved: ["Saved", "已保存", "保存しました"],
  cancel: ["Cancel", "取消", "キャンセル"],
  close: ["Close", "关闭", "閉じる"],
  create: ["Create", "创建", "作成"],
  edit: ["Edit", "编辑", "編集"],
  delete: ["Delete", "删除", "削除"],
  deleted: ["Deleted", "已删除", "削除しました"],
  search: ["Search", "搜索", "検索"],
  copy: ["Copy", "复制", "コピー"],
  copied: ["Copied", "已复制", "コピーしました"],
  retry: ["Try again", "重试", "再試行"],
  loading: ["Loading", "加载中", "読み込み中"],
  actions: ["Actions", "操作", "操作"],
  nothingFound: ["Nothing matches.", "没有匹配的结果。", "一致するものはありません。"],
  previous: ["Previous page", "上一页", "前のページ"],
  next: ["Next page", "下一页", "次のページ"],
  range: [
    (from: string, to: string, total: string) => `${from}–${to} of ${total}`,
    (from: string, to: string, total: string) => `第 ${from}–${to} 条，共 ${total} 条`,
    (from: string, to: string, total: string) => `${total} 件中 ${from}–${to} 件`,
  ],
  onePerLine: ["One on each line", "每行一个", "1 行に 1 つ"],
  notJson: ["This is not valid JSON:", "这不是有效的 JSON：", "有効な JSON ではありません:"],
  unreachable: ["Deputy could not be reached.", "无法连接到 Deputy。", "Deputy に接続できません。"],
});
