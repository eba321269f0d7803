package main

import (
	"encoding/hex"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// schema returns every protobuf file that whatsmeow is built with, as a FileDescriptorSet.
func schema() (string, error) {
	var set descriptorpb.FileDescriptorSet
	for file := range protoregistry.GlobalFiles.RangeFiles {
		set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
	}
	// The registry's order is random.
	slices.SortFunc(set.File, func(a, b *descriptorpb.FileDescriptorProto) int {
		return strings.Compare(a.GetName(), b.GetName())
	})
	encoded, err := proto.Marshal(&set)
	return hex.EncodeToString(encoded), err
}
