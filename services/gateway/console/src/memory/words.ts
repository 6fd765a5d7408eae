import { translated } from "../ui/translate";

export const words = translated({
  preference: ["Preferences", "偏好", "好み"],
  knowledge: ["Known facts", "已知事实", "既知の事実"],
  decision: ["Past decisions", "过往决定", "過去の決定"],
  pattern: ["Habits", "操作习惯", "よく行う操作"],
  about: [
    "The assistant keeps these in mind in every chat. They are not shared with other users.",
    "助手在每次对话中都会参考这些内容，它们不会与其他用户共享。",
    "アシスタントはどのチャットでもこれらを参考にします。他のユーザーとは共有されません。",
  ],
  none: ["No memories yet.", "还没有记忆。", "メモリーはまだありません。"],
  willLearn: [
    "Start chatting and the assistant will learn by itself, or add one now.",
    "开始对话，助手会自动学习；你也可以现在手动添加。",
    "チャットを始めるとアシスタントが自動で学習します。自分で追加することもできます。",
  ],
  add: ["Add a memory", "添加记忆", "メモリーを追加"],
  edit: ["Edit this memory", "编辑记忆", "メモリーを編集"],
  forget: ["Delete this memory?", "删除这条记忆？", "このメモリーを削除しますか？"],
  content: ["What to remember", "要记住的内容", "覚えておく内容"],
  example: [
    "For example: I prefer results as tables.",
    "例如：我喜欢用表格显示结果。",
    "例: 結果は表で見たい。",
  ],
  category: ["Category", "类别", "カテゴリ"],
  manual: ["Written by you", "手动添加", "手動で追加"],
  learned: ["Learned from a chat", "从对话中学到", "チャットから学習"],
  learnedIn: [
    (title: string) => `Learned from “${title}”`,
    (title: string) => `学自对话“${title}”`,
    (title: string) => `「${title}」から学習`,
  ],
});
