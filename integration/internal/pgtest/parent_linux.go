package pgtest

import "syscall"

// endWithParent keeps a server from outliving a test that is killed or times out.
func endWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGQUIT }
