// Each is one image to a screen reader, which gets the figures from the table below it.

const MOST_BARS = 10;

interface Props {
  label: string;
  values: { name: string; value: number }[];
  format: (value: number) => string;
}

const largest = (values: Props["values"]) => Math.max(...values.map(({ value }) => value));

/** One column for each day, used or not. */
export function Columns({ label, values, format, days }: Props & { days: string[] }) {
  const byDay = new Map(values.map(({ name, value }) => [name, value]));
  const top = largest(values);
  return (
    <div class="audit-columns" role="img" aria-label={label}>
      <small>{format(top)}</small>
      <svg viewBox={`0 0 ${days.length} 1`} preserveAspectRatio="none" aria-hidden="true">
        {days.map((day, x) => {
          const value = byDay.get(day) ?? 0;
          const height = value && Math.max(value / top, 0.01);
          return (
            <g key={day}>
              <title>{`${day}: ${format(value)}`}</title>
              <rect class="lane" x={x} width={1} height={1} />
              <rect x={x + 0.15} y={1 - height} width={0.7} height={height} />
            </g>
          );
        })}
      </svg>
      <small>{days[0]}</small>
      <small>{days.at(-1)}</small>
    </div>
  );
}

/** The largest few. */
export function Bars({ label, values, format }: Props) {
  const shown = values.toSorted((a, b) => b.value - a.value).slice(0, MOST_BARS);
  const top = largest(shown) || 1;
  return (
    <div class="audit-bars" role="img" aria-label={label}>
      {shown.map(({ name, value }) => (
        <div key={name}>
          <span>{name}</span>
          <svg aria-hidden="true">
            <rect width={`${(value / top) * 100}%`} height="100%" rx={3} />
          </svg>
          <small>{format(value)}</small>
        </div>
      ))}
    </div>
  );
}
