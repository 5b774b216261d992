import { dirname, join } from 'node:path';

const JAVASCRIPT_IMPORT = /\b(?:from|import|require)\s*(?:\(\s*)?['"](\.\.?\/[^'"\n]+)['"]/g;
const RUBY_IMPORT = /\b(?:require(?:_relative)?|load)[ (]+['"]([^'"\n]+)['"]/g;
const PERL_IMPORT = /\b(?:use|require) +([A-Z][\w:]*)/g;
const PYTHON_IMPORT = /^[ \t]*(?:from +([\w.]+) +)?import +(?:\(([\w\s,]*)|([\w., ]+))/gm;

/** Where the relative imports in a JavaScript file may lie. */
export function javascriptImportsOf(path: string, text: string): string[] {
  return [...text.matchAll(JAVASCRIPT_IMPORT)].flatMap(([, specifier = '']) =>
    ['', '.js', '/index.js'].map((ending) => join(dirname(path), specifier + ending)),
  );
}

/** Where the files that a Ruby or Perl script loads may lie, if they are beside it. */
export function rubyAndPerlImportsOf(path: string, text: string): string[] {
  const ofRuby = [...text.matchAll(RUBY_IMPORT)].flatMap(([, name = '']) => [name, `${name}.rb`]);
  const modules = [...text.matchAll(PERL_IMPORT)].map(([, name = '']) => `${name.replaceAll('::', '/')}.pm`);
  const ofPerl = modules.flatMap((name) => [name, join('lib', name)]);
  return [...ofRuby, ...ofPerl].map((name) => join(dirname(path), name));
}

/** Where the imports in a Python file may lie. `root` is the first directory in `sys.path`. */
export function pythonImportsOf(path: string, text: string, root: string): string[] {
  return [...text.matchAll(PYTHON_IMPORT)].flatMap(([, from = '', bracketed, plain]) => {
    const parent = from.replace(/^\.+/, '');
    const dots = from.length - parent.length;
    const base = dots === 0 ? root : join(dirname(path), '../'.repeat(dots - 1));
    const names = (bracketed ?? plain ?? '').split(',').map((item) => item.trim().replace(/\s.*/s, ''));
    return names.flatMap((name) => pythonFilesOf(`${parent}.${name}`, base));
  });
}

/** The files that importing a dotted name may run. */
export function pythonFilesOf(dottedName: string, root: string): string[] {
  const parts = dottedName.split('.').filter(Boolean);
  return parts.flatMap((_, index) => {
    const stem = join(root, ...parts.slice(0, index + 1));
    return [`${stem}.py`, join(stem, '__init__.py')];
  });
}
