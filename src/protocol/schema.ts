import * as v from 'valibot';
import { reasonOf } from '../model/errors.js';

export const Text = v.pipe(
  v.string('must be a string'),
  v.nonEmpty('must not be empty'),
  v.excludes('\0', 'must not hold a NUL'),
);

/** Returns the checked value, or one sentence on what is wrong with it. */
export function parseJson<Schema extends v.GenericSchema>(
  text: string,
  schema: Schema,
): { value: v.InferOutput<Schema> } | { error: string } {
  try {
    return checkShape(JSON.parse(text), schema);
  } catch (error) {
    return { error: `broken JSON: ${reasonOf(error)}` };
  }
}

function checkShape<Schema extends v.GenericSchema>(
  value: unknown,
  schema: Schema,
): { value: v.InferOutput<Schema> } | { error: string } {
  const result = v.safeParse(schema, value, { abortPipeEarly: true });
  if (result.success) return { value: result.output };
  // A mistyped key is both unknown and missing. The unknown one shows the user the typo.
  const issue = result.issues.find(({ expected }) => expected === 'never') ?? result.issues[0];
  const key = v.getDotPath(issue);
  if (key === null) return { error: issue.message };
  if (issue.expected === 'never') return { error: `unknown key "${key}"` };
  return { error: issue.received === 'undefined' ? `"${key}" is missing` : `"${key}" ${issue.message}` };
}
