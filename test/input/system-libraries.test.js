import { test } from '../support/sandbox.js';

/**
 * Makes the assertion that bgzf_dopen makes in htslib 1.10 to 1.12. It holds for the system's zlib, and not
 * for the one that Node exports. Then it declines the file, which leaves that to gangsaw's own reader.
 */
const OLD_HTSLIB = `#include <assert.h>
  #include <fcntl.h>
  #include <unistd.h>
  unsigned long compressBound(unsigned long);
  void *bgzf_dopen(int fd, const char *mode) {
    assert(compressBound(0xff00) < 0x10000);
    close(creat("was-called", 0644));
    close(fd);
    return 0;
  }
  void bgzf_seek(void) {}
  void bgzf_read(void) {}
  void bgzf_close(void) {}
  void hts_set_log_level(void) {}`;

test("libhts calls the system's zlib, and not Node's", { 'hts.c': OLD_HTSLIB }, async (t, box) => {
  await box.sh('gcc -shared -fPIC -o libhts.so.3 hts.c -l:libz.so.1; seq 2500000 >f; bgzip -l1 <f >packed');
  const run = await box.sh('LD_LIBRARY_PATH=$PWD gangsaw packed -o out -- cat && cmp f out');
  t.equal(run.stderr, '', 'stderr');
  t.equal(run.status, 0, 'the file is copied');
  t.equal(box.read('was-called'), '', 'the library was used');
});
