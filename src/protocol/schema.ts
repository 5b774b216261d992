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
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    return { error: `broken JSON: ${reasonOf(error)}` };
  }
  const result = v.safeParse(schema, value, { abortPipeEarly: true });
  if (result.success) return { value: result.output };
  // A mistyped key is both unknown and missing. The unknown one shows the user the typo.
  const issue = result.issues.find(({ expected }) => expected === 'never') ?? result.issues[0];
  const key = v.getDotPath(issue);
  if (key === null) return { error: issue.message };
  if (issue.expected === 'never') return { error: `unknown key "${key}"` };
  return { error: issue.received === 'undefined' ? `"${key}" is missing` : `"${key}" ${issue.message}` };
}
