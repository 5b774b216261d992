import * as v from 'valibot';
import { workerCountError, type Directive } from './directives.js';
import { Text, parseJson } from './schema.js';

const Id = v.union([Text, v.number()], 'must be a string or a number');
const Schema = v.strictObject({
  path: v.optional(Text),
  workers: v.optional(v.number('must be a number')),
  output: v.optional(Text),
  id: v.optional(Id),
  cancel: v.optional(Id),
});

export function parseJsonDirective(text: string): Directive {
  const parsed = parseJson(text, Schema);
  if ('error' in parsed) return { kind: 'bad', error: parsed.error };
  const { path, workers, output, id, cancel } = parsed.value;
  const hasOneKey = Object.keys(parsed.value).length === 1;
  const error = workers === undefined ? undefined : workerCountError(workers);
  if (error !== undefined) return { kind: 'bad', error };
  if (cancel !== undefined)
    return hasOneKey ? { kind: 'cancel', id: cancel } : { kind: 'bad', error: '"cancel" must stand alone' };
  if (path !== undefined) return { kind: 'job', path, workers, output, id, plain: false };
  if (workers !== undefined && hasOneKey) return { kind: 'workers', workers };
  return { kind: 'bad', error: '"path" is missing' };
}
