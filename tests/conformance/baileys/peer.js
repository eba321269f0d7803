// Baileys, unmodified, driven over standard input and output.

import { serve } from './lines.js';
import * as client from './client.js';
import * as parts from './parts.js';
import { exitOnceWritten } from './store.js';

await serve({ ...client, ...parts });
await exitOnceWritten();
