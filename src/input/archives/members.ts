// What holds for the files in any archive of several.
import { GangsawError } from '../../model/errors.js';
import { excerpt } from '../../model/text.js';

/** Folders, and what macOS adds to an archive unasked. */
const NOT_DATA = /\/$|^__MACOSX\/|(^|\/)(\.DS_Store|\._[^/]*)$/;

export function isDataMember(name: string): boolean {
  return !NOT_DATA.test(name);
}

export function noMemberError(kind: string): GangsawError {
  return new GangsawError(`it is a ${kind} archive with no file in it`);
}

export function severalMembersError(kind: string, count: string, names: [string, string]): GangsawError {
  return new GangsawError(
    `it is a ${kind} archive of ${count} files, such as ${excerpt(names[0])} and ${excerpt(names[1])}; ` +
      'give --as-one to read them as one input, or unpack it',
  );
}
