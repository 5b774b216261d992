// A Parquet schema as the types that its values have, whichever of the format's spellings it uses for them.
import { parquetSchema, type SchemaElement, type SchemaTree } from 'hyparquet';
import type { Field, LeafType, ValueType } from '../../model/table.js';

export function columnsOf(schema: readonly SchemaElement[]): Field[] {
  return treeOf(schema).children.map((node) => fieldOf(node));
}

/** For each leaf in order, the nodes from the root to it. */
export function leafPathsOf(schema: readonly SchemaElement[]): SchemaTree[][] {
  const below = (path: SchemaTree[]): SchemaTree[][] =>
    path
      .at(-1)!
      .children.flatMap((node) => (node.children.length > 0 ? below([...path, node]) : [[...path, node]]));
  return below([treeOf(schema)]);
}

/** The usual spelling of these columns. `leafOf` may change each leaf. */
export function schemaOf(
  columns: readonly Field[],
  leafOf: (leaf: LeafType) => LeafType = (leaf) => leaf,
): SchemaElement[] {
  function elementsOf({ name, isRequired, type }: Field): SchemaElement[] {
    const own = { name, repetition_type: isRequired ? 'REQUIRED' : 'OPTIONAL' } as const;
    if (type.kind === 'leaf') return [{ ...leafOf(type.leaf), ...own }];
    if (type.kind === 'struct')
      return [{ ...own, num_children: type.members.length }, ...type.members.flatMap(elementsOf)];
    const isList = type.kind === 'list';
    const parts = isList
      ? [{ ...type.item, name: 'element' }]
      : [
          { ...type.key, name: 'key', isRequired: true },
          { ...type.item, name: 'value' },
        ];
    const annotation = isList ? 'LIST' : 'MAP';
    return [
      { ...own, num_children: 1, converted_type: annotation, logical_type: { type: annotation } },
      { name: isList ? 'list' : 'key_value', repetition_type: 'REPEATED', num_children: parts.length },
      ...parts.flatMap(elementsOf),
    ];
  }
  return [{ name: 'schema', num_children: columns.length }, ...columns.flatMap(elementsOf)];
}

function treeOf(schema: readonly SchemaElement[]): SchemaTree {
  return parquetSchema({ schema: [...schema] });
}

/** With `isItem`, a repeated node stands for one of its repetitions. */
function fieldOf(node: SchemaTree, isItem: boolean = false): Field {
  const { name, repetition_type: repetition } = node.element;
  if (repetition === 'REPEATED' && !isItem)
    return { name, isRequired: true, type: { kind: 'list', item: fieldOf(node, true) } };
  return { name, isRequired: repetition !== 'OPTIONAL', type: typeOf(node) };
}

/** The rules for lists and maps of older writers are from the format's LogicalTypes.md. */
function typeOf({ element, children }: SchemaTree): ValueType {
  const { name, repetition_type: _, ...leaf } = element;
  const [inner, second] = children;
  if (!inner) return { kind: 'leaf', leaf };
  const isWrapper = !second && inner.element.repetition_type === 'REPEATED';
  const annotation = isWrapper ? (element.logical_type?.type ?? element.converted_type) : undefined;
  const [first, other, third] = inner.children;
  if (annotation === 'LIST') {
    const isItemItself = !first || other || ['array', `${name}_tuple`].includes(inner.element.name);
    return { kind: 'list', item: isItemItself ? fieldOf(inner, true) : fieldOf(first) };
  }
  if (annotation?.startsWith('MAP') && first?.children.length === 0 && other && !third)
    return { kind: 'map', key: fieldOf(first), item: fieldOf(other) };
  return { kind: 'struct', members: children.map((child) => fieldOf(child)) };
}
