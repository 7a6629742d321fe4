package ceimpl

// IsAtLeastVersion2 is mentioned by generated files, so that they fail to compile
// with a runtime that is too old for them.
const IsAtLeastVersion2 = true

// IsAtLeastVersion1 was a constant that the files of the first release mention. Those no
// longer work, and as a variable it makes the compiler print its type, which says what to do.
var IsAtLeastVersion1 regenerateThisFileWithTheCurrentPlugin

type regenerateThisFileWithTheCurrentPlugin struct{}
