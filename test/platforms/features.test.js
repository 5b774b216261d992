import { test } from '../support/sandbox.js';
import { SAMPLE_FILES, assertSamples } from './samples.js';

test(`every feature works on ${process.arch}`, SAMPLE_FILES, (t, box) => assertSamples(t, box));
