type Sort = 'year' | 'number' | 'date' | 'text';

/** A column has a sort where at least this share of its values do. */
const SHARE_MIN = 0.8;
const DATE = /^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4})([T ]\d\d?:\d\d.*)?$/;
const NUMBER = /^[-+]?(\d+([.,]\d+)*|\.\d+)(e[-+]?\d+)?$/i;

/**
 * Whether a table's first row is plainly data: it holds numbers or dates, each above a column of the same,
 * and no word above such a column. Names can be numbers too, and wherever they might be, the answer is no.
 */
export function isPlainlyData(first: readonly string[], rows: readonly string[][]): boolean {
  const values = first.filter((field) => sortOf(field) !== 'text');
  if (values.length === 0 || rows.length === 0 || looksLikeLabels(first, values)) return false;
  return first.every((field, index) => {
    const column = rows.map((row) => row[index] ?? '').filter(Boolean);
    // pandas and R leave the name of their index column empty.
    if (field === '') return index > 0;
    return column.length === 0 || fits(sortOf(field), column.map(sortOf));
  });
}

function sortOf(field: string): Sort {
  if (/^(19|20)\d\d$/.test(field)) return 'year';
  if (DATE.test(field)) return 'date';
  return NUMBER.test(field) ? 'number' : 'text';
}

function fits(sort: Sort, column: readonly Sort[]): boolean {
  const shareOf = (...sorts: Sort[]): number =>
    column.filter((one) => sorts.includes(one)).length / column.length;
  if (sort === 'text') return shareOf('year', 'number', 'date') < SHARE_MIN;
  return (sort === 'number' ? shareOf('number', 'year') : shareOf(sort)) >= SHARE_MIN;
}

/** The `0,1,2` of pandas, or a name and then rising numbers, as in `dose,5,10,20`. */
function looksLikeLabels(first: readonly string[], values: readonly string[]): boolean {
  if (first.every((field, index) => field === String(index))) return true;
  const rises = values.every((value, index) => index === 0 || Number(value) > Number(values[index - 1]));
  return values.length > 1 && rises && sortOf(first[0] ?? '') === 'text';
}
