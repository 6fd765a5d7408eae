name: ticket
label: Ticket
everyone: [create, read_own, edit_own]
fields:
  - {name: subject, required: true, helpText: The problem in one line}
  - {name: details, type: textarea}
  - {name: priority, type: select, options: [low, normal, high, urgent], defaultValue: normal}
  - {name: status, type: select, options: [open, escalated, closed], defaultValue: open}
  - {name: reason, helpText: Why it needs the second line}
