import type { KeyValue, SchemaElement } from 'hyparquet';

/** A Parquet input's columns, and what else its footer says of them. */
export interface Table {
  readonly columns: readonly Field[];
  readonly keyValues: readonly KeyValue[];
}

/** A leaf's physical type and annotations. */
export type LeafType = Omit<SchemaElement, 'name' | 'repetition_type'>;

export type ValueType =
  | { readonly kind: 'leaf'; readonly leaf: LeafType }
  | { readonly kind: 'list'; readonly item: Field }
  | { readonly kind: 'map'; readonly key: Field; readonly item: Field }
  | { readonly kind: 'struct'; readonly members: readonly Field[] };

/** A column, a member of a struct, or what a list or a map holds. */
export interface Field {
  readonly name: string;
  readonly isRequired: boolean;
  readonly type: ValueType;
}
