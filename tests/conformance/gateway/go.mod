module waxwing.test/gateway

go 1.26.0
